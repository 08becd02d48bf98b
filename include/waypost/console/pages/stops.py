"""The analytics of the stops job."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from fastapi import APIRouter, Request, Response

from waypost.console import access, resources
from waypost.console.rendering import page
from waypost.stats import history
from waypost.stats.stops_sections import CHANGES, stops_sections
from waypost.stats.values import lookup, shown

router = APIRouter()

_TREND_RUNS = 180
_TRENDS = {
    "Match rate": ("summary.match_rate_percent", "%"),
    "Entries with a problem": ("problems.stops_with_problems", ""),
    "Unmatched platforms": ("summary.unmatched_atlas", ""),
    "OSM stops": ("summary.osm_stops", ""),
}


@dataclass(frozen=True)
class Point:
    # In percent of the chart, from its top left.
    x: float
    y: float
    day: date
    text: str


@router.get("/stops")
def analytics(request: Request, user: access.User) -> Response:
    stats = resources.stats()
    with resources.with_status() as (connection, status):
        runs = history.recent_figures(connection, _TREND_RUNS)
    return page(
        request,
        "stops",
        head=status["stops"],
        told=status["datasets"].get("stops"),
        sections=stops_sections(stats),
        changes=stats.get("changes"),
        change_labels=CHANGES,
        trends={title: _trend(runs, key, unit) for title, (key, unit) in _TRENDS.items()},
        can_run=access.can_run(user, "stops_refresh"),
    )


def _trend(runs: list[dict[str, Any]], key: str, unit: str) -> list[Point]:
    series = [(run["day"], value) for run in runs if (value := lookup(run, key)) is not None]
    if len(series) < 2:
        return []
    low, high = min(value for _, value in series), max(value for _, value in series)
    # Noise should not fill the chart.
    span = max(high - low, 0.02 * high) or 1
    return [
        Point(100 * nth / (len(series) - 1), 50 + 100 * ((low + high) / 2 - value) / span, day, shown(value, unit))
        for nth, (day, value) in enumerate(series)
    ]
