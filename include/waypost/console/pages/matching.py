"""The statistics of a feed that is matched to OSM."""

from fastapi import APIRouter, Request, Response

from waypost.console import access, resources
from waypost.console.dataset_page import dataset_page
from waypost.console.datasets_api import dataset_named
from waypost.console.trends import trends
from waypost.stats.match_sections import match_section

router = APIRouter()

_TRENDS = {
    "Match rate": ("match_rate_percent", "%"),
    "Problems": ("problems", ""),
    "Routes linked": ("routes_linked", ""),
    "OSM stops": ("osm_stops", ""),
}


@router.get("/matching/{feed}")
def statistics(request: Request, feed: str, user: access.User) -> Response:
    dataset = dataset_named(f"match_{feed}")
    name = dataset.name
    with resources.with_status() as (connection, status):
        charts = trends(connection, name, {title: (f"{name}.{key}", unit) for title, (key, unit) in _TRENDS.items()})
        section = status[name] and match_section(feed, status[name])
        return dataset_page(request, user, connection, status, dataset, "matching", section=section, trends=charts)
