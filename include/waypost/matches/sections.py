"""The summary of a matched feed, arranged for reading."""

from typing import Any

from waypost.lifecycle.statistics.panels import Section, facts, figures, table

PROBLEM_TYPES = {
    "missing_in_osm": "Missing in OSM",
    "only_in_osm": "Only in OSM",
    "distance": "Distance",
    "attributes": "Attributes",
    "uncertain": "Uncertain match",
    "wrong_id": "Wrong id tag",
    "missing_id": "Missing id tag",
    "route_missing_in_osm": "Line missing in OSM",
    "route_gone_from_feed": "Line gone from the feed",
    "stop_missing_from_route": "Stop missing from a route",
    "extra_stop_in_route": "Extra stop in a route",
    "wrong_order": "Wrong order",
}
CREDIT = "© OpenStreetMap contributors, ODbL 1.0; the feed's publisher"
HEADLINE = {
    "Stops in the feed": "stops",
    "Matched": "matched",
    "Match rate": "match_rate_percent",
    "Routes": "routes",
    "Routes linked": "routes_linked",
    "Problems": "problems",
}
_ABOUT = {
    "OSM stops": "osm_stops",
    "Matched by an id tag": "by_id",
    "Matched by a person": "by_decision",
    "Sharing an object": "shared",
    "Median distance in metres": "median_distance_m",
    "Stops beyond the OSM data": "stops_beyond_map",
    "Tags with the feed's ids": "id_tags",
    "Traffic keeps": "traffic_keeps",
}


def in_a_line(summary: dict[str, Any]) -> str:
    counts = (summary[key] for key in ("matched", "stops", "routes_linked", "routes", "problems"))
    return "Stops matched: {:,} of {:,}. Routes linked: {:,} of {:,}. Problems: {:,}.".format(*counts)


def match_section(title: str, summary: dict[str, Any]) -> Section:
    by_type = {label: [summary["problems_by_type"].get(kind, 0)] for kind, label in PROBLEM_TYPES.items()}
    panels = [table("Problems by type", (), by_type), facts("Matches", summary, _ABOUT)]
    return Section(title, panels, figures(summary, HEADLINE))


def match_sections(stats: dict[str, Any]) -> list[Section]:
    """A section for every matched feed in `stats.json`."""
    return [
        match_section(f"Matching: {name.removeprefix('match_')}", block)
        for name, block in stats.items()
        if name.startswith("match_") and "problems_by_type" in block
    ]
