"""The analytics of the stops job."""

from fastapi import APIRouter, Depends, Request, Response

from waypost.conflation import pages as problems
from waypost.stops.sections import CHANGES, PROBLEM_TYPES, stops_sections
from waypost.web import access, resources
from waypost.web.dataset_page import dataset_page
from waypost.web.resources import dataset_named
from waypost.web.trends import trends

router = APIRouter()

_TRENDS = {
    "Match rate": ("summary.match_rate_percent", "%"),
    "Entries with a problem": ("problems.stops_with_problems", ""),
    "Platforms without a match": ("summary.unmatched_atlas", ""),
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
            "stops/stops",
            sections=stops_sections(stats),
            changes=stats.get("changes"),
            change_labels=CHANGES,
            PROBLEM_TYPES=PROBLEM_TYPES,
            trends=trends(connection, "stops", _TRENDS),
        )


def _show_stops(request: Request) -> None:
    request.state.dataset = dataset_named("stops")


router.include_router(problems.router, dependencies=[Depends(_show_stops)])
