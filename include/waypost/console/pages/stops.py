"""The analytics of the stops job."""

from fastapi import APIRouter, Request, Response

from waypost.console import access, resources
from waypost.console.dataset_page import dataset_page
from waypost.console.datasets_api import dataset_named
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
        return dataset_page(
            request,
            user,
            connection,
            status,
            dataset_named("stops"),
            "stops",
            sections=stops_sections(stats),
            changes=stats.get("changes"),
            change_labels=CHANGES,
            trends=trends(connection, "stops", _TRENDS),
        )
