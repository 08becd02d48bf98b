"""The analytics of the stops job."""

from fastapi import APIRouter, Request, Response

from waypost.console import access, resources
from waypost.console.rendering import page
from waypost.console.trends import trends
from waypost.stats.stops_sections import CHANGES, stops_sections

router = APIRouter()

_TRENDS = {
    "Match rate": ("summary.match_rate_percent", "%"),
    "Entries with a problem": ("problems.stops_with_problems", ""),
    "Unmatched platforms": ("summary.unmatched_atlas", ""),
    "OSM stops": ("summary.osm_stops", ""),
}


@router.get("/stops")
def analytics(request: Request, user: access.User) -> Response:
    stats = resources.stats()
    with resources.with_status() as (connection, status):
        charts = trends(connection, "stops", _TRENDS)
    return page(
        request,
        "stops",
        head=status["stops"],
        told=status["datasets"].get("stops"),
        sections=stops_sections(stats),
        changes=stats.get("changes"),
        change_labels=CHANGES,
        trends=charts,
        can_run=access.can_run(user, "stops_refresh"),
    )
