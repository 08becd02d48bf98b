"""The stops blocks of `stats.json`, arranged for reading. A missing key shows as a dash."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

from waypost import clock
from waypost.conflation import PRIORITIES
from waypost.lifecycle.statistics.panels import Panel, Section, counts, facts, figures, table
from waypost.lifecycle.statistics.values import in_words, lookup, shown

PROBLEM_TYPES = {
    "unmatched": "Unmatched",
    "distance": "Distance",
    "attributes": "Attributes",
    "contradicts_route_matching": "Contradicts routes",
    "duplicates": "Duplicates",
    "shared_node": "Missing platform",
}
CHANGES = {kind: in_words(kind) for kind in ("newly_matched", "newly_unmatched", "problems_opened", "problems_closed")}
HEADLINE = {
    "ATLAS platforms": "summary.atlas_platforms",
    "OSM stops": "summary.osm_stops",
    "OSM nodes": "summary.osm_nodes",
    "Match rate": "summary.match_rate_percent",
    "Platforms with OSM within 50 m": "summary.atlas_with_osm_within_50m",
    "Match rate among those": "summary.matched_atlas_with_osm_within_50m_percent",
}
_STAGES = {
    "decision": "By a person",
    "sloid_identifier": "SLOID",
    "exact": "Station number",
    "name": "Name",
    "route": "Route",
    "distance": "Distance",
}
_DISTANCE_RULES = {
    "Trio": "stage0_trio",
    "Within a station": "stage1_group",
    "Within a station, far": "stage1b_long_group",
    "Same label nearby": "stage2_local_ref",
    "Only candidate": "stage3a_single",
    "Clearly nearest": "stage3b_relative",
}
_FUNNEL = {
    "Rows in the file": "raw_total",
    "Swiss number": "after_uic_number_filter",
    "Inside the border": "after_geo_filter",
    "Valid today": "after_validity_filter",
    "Boarding platform": "after_type_filter",
}
_EVIDENCE = {
    "Number only": "uic_only",
    "Label only": "local_ref_only",
    "Routes only": "routes_only",
    "Number and label": "uic_and_local",
    "Number and routes": "uic_and_routes",
    "Label and routes": "local_and_routes",
    "All three": "all_three",
    "None": "none",
}
_TIMES = {
    "ATLAS last modified": "source_downloads.atlas.last_modified",
    "GTFS last modified": "source_downloads.gtfs.last_modified",
    "ATLAS downloaded": "source_downloads.atlas.downloaded_at",
    "GTFS downloaded": "source_downloads.gtfs.downloaded_at",
    "OpenStreetMap queried": "last_overpass_query_at",
    "Data published": "last_pipeline_data_import_ended_at",
    "Statistics computed": "stats_computed_at",
    "Statistics generated": "generated_at",
}


def stops_sections(stats: dict[str, Any]) -> list[Section]:
    if "summary" not in stats:
        return []
    return [
        Section("Matching", _matching(stats), figures(stats, HEADLINE)),
        Section("Problems", _problems(stats)),
        Section("Routes", _routes(stats)),
        Section("Sources", _sources(stats)),
    ]


def _matching(stats: dict[str, Any]) -> list[Panel]:
    at, pairs = partial(lookup, stats), lookup(stats, "summary.matched_pairs")
    quality = at("quality_metrics.distance_quality")
    stages = {
        label: [
            count := at(f"matching_stages.{stage}.count"),
            shown(round(100 * count / pairs, 1) if pairs and count is not None else None, "%"),
            at(f"matching_stages.{stage}.mto"),
            lookup(quality, f"not_matched_to_closest_by_stage.{stage}.count"),
        ]
        for stage, label in _STAGES.items()
    }
    distances = {
        label: [lookup(quality, f"{key}.{measure}") for measure in ("median_m", "mean_m", "p95_m", "count")]
        for label, key in {
            "All matches": "overall",
            **{name: f"by_stage.{key}" for key, name in _STAGES.items()},
        }.items()
        if lookup(quality, key)
    }
    nearest = {
        "Matched to the nearest": "consistent_with_nearest",
        "A nearer candidate exists": "would_differ_by_nearest",
        "Agreement": "consistency_percent",
    }
    return [
        table(
            "Matching stages",
            ("Matches", "Share", "Many to one", "Not closest"),
            stages,
            "The remaining matches are passed on to duplicates and to members of OSM groups.",
        ),
        table("Distances, in metres", ("Median", "Mean", "95th pct.", "Matches"), distances),
        counts("Matches by distance rule", at("matching_stages.distance.breakdown"), _DISTANCE_RULES),
        facts("Agreement with the nearest stop", at("quality_metrics.cross_predicate_consistency"), nearest),
    ]


def _problems(stats: dict[str, Any]) -> list[Panel]:
    at = partial(lookup, stats)
    by_type = {
        label: [at(f"problems.{kind}"), *(at(f"problems.by_priority.{priority}.{kind}") for priority in PRIORITIES)]
        for kind, label in PROBLEM_TYPES.items()
    }
    unmatched = {
        "Platforms, OSM within 50 m": "atlas.has_nearby_osm",
        "Platforms, nothing near": "atlas.no_osm_within_50m",
        "OSM, a platform within 50 m": "osm.has_nearby_atlas",
        "OSM, nothing near": "osm.no_atlas_within_50m",
    }
    duplicates = {
        "All": "total_duplicate_sloids",
        "Matched": "matched_duplicates",
        "Without a match": "unmatched_duplicates",
    }
    affected = f"{shown(at('problems.stops_with_problems'))} of {shown(at('problems.total_stops'))} entries have one."
    return [
        table("Problems by type and priority", ("All", *PRIORITIES.values()), by_type, affected),
        counts("Platforms and OSM stops without a match", at("unmatched_analysis"), unmatched),
        counts("What unmatched OSM stops carry", at("unmatched_analysis.osm.matrix"), _EVIDENCE),
        counts("Duplicate ATLAS platforms", at("duplicates"), duplicates),
    ]


def _routes(stats: dict[str, Any]) -> list[Panel]:
    measures = {
        "Lines": "route_ids_total",
        "Linked": "routes_linked",
        "Not linked": "routes_without_link",
        "Linked, %": "link_coverage_percent",
        "Itineraries": "itineraries_total",
    }
    links = {
        label: [lookup(stats, f"route_route_matching.{side}_{key}") for side in ("atlas", "osm")]
        for label, key in measures.items()
    }
    coverage = {
        "Platforms on a GTFS route": "gtfs_atlas.atlas.touched_by_gtfs_routes",
        "Share of platforms": "gtfs_atlas.atlas.coverage_percent",
        "OSM stops on a route": "routes.osm_with_routes",
        "Share of OSM stops": "routes.osm_with_routes_percent",
    }
    itineraries = shown(lookup(stats, "route_route_matching.itinerary_links_total"))
    return [
        table("Route links", ("Timetable", "OSM"), links, f"{itineraries} itineraries are linked.", bars=False),
        facts("Route coverage", stats, coverage),
    ]


def _sources(stats: dict[str, Any]) -> list[Panel]:
    methods = {
        "By its original id": "assignments.original_stop_id",
        "By number and platform": "assignments.strict",
        "By position": "assignments.coordinate_proximity",
        "By a unique number": "assignments.unique_number_fallback",
        "Unresolved": "gtfs_stop_ids.unmatched",
    }
    resolved = shown(lookup(stats, "gtfs_atlas.gtfs_stop_ids.coverage_percent"), "%")
    return [
        counts("ATLAS filter funnel", stats.get("atlas_filtering"), _FUNNEL, "Rows left after each filter."),
        counts("GTFS coverage", stats.get("gtfs_atlas"), methods, f"{resolved} of GTFS stops resolve to a SLOID."),
        table("Timestamps", (), {label: [_moment(lookup(stats, key))] for label, key in _TIMES.items()}),
    ]


def _moment(text: object) -> object:
    """The file has times as a server's header gave them, and local ones without a zone."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            moment = parse(str(text))
            return moment if moment.tzinfo else moment.replace(tzinfo=clock.zone())
    return text


def report_sections(stats: dict[str, Any]) -> list[Section]:
    """The PDF's sections. The page shows the changes with their examples instead."""
    if not (sections := stops_sections(stats)):
        return []
    stale = stats.get("stale_sources")
    warning = f"The stops were built from stale sources: {shown(stale)}." if stale else None
    sections[0] = replace(sections[0], as_of=stats.get("last_pipeline_data_import_ended_at"), warning=warning)
    if changes := stats.get("changes"):
        totals = figures(changes, {label: kind for kind, label in CHANGES.items()})
        sections.insert(1, Section(f"Changes since {shown(changes.get('since'))}", [], totals))
    return sections
