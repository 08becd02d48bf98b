"""The dataset `stops`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from waypost import clock
from waypost.config.schedules import Schedule
from waypost.conflation import PRIORITIES
from waypost.conflation.reviewed import Browsing, Reviewed
from waypost.formats.tabular.text import Reading
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Built, Document, Gauges
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Idle, Request
from waypost.lifecycle.statistics.panels import Section
from waypost.lifecycle.statistics.values import lookup, shown
from waypost.lifecycle.survey import Survey
from waypost.paths import Home
from waypost.stops import metadata, reporting, tables
from waypost.stops.record import Record
from waypost.stops.sections import CHANGES, PROBLEM_TYPES, report_sections
from waypost.stops.settings import StopsSettings
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.store.layout import Layout
from waypost.words import counted

if TYPE_CHECKING:
    from waypost.registry.context import Registry

_DAMAGE = ("artifacts_missing", "static_table_missing", "static_table_empty")
_ROWS_TOLERANCE = 0.2
_MATCH_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class Stops(Reviewed):
    config: StopsSettings

    settings = StopsSettings
    schedule = Schedule("stops", "0 4 * * *")
    heavy_modules = ("waypost.stops.planning", "waypost.stops.steps")
    built_by = ("waypost.stops.chain:Chain",)
    browsing = Browsing(
        folder="stops",
        side="ATLAS",
        problem_types=PROBLEM_TYPES,
        credit="© OpenStreetMap contributors, ODbL 1.0; opentransportdata.swiss",
        text_columns="sloid uic_ref atlas_designation_official atlas_designation atlas_business_org_abbr osm_node_id"
        " osm_uic_ref osm_name osm_uic_name osm_local_ref osm_operator osm_network stop_type match_type",
        number_columns="distance_m atlas_lon atlas_lat osm_lon osm_lat",
        evidence_columns="differing atlas_routes osm_routes duplicates",
        compared=(
            ("Official name", "name", "atlas_designation_official", "osm_uic_name"),
            ("Name", "", None, "osm_name"),
            ("Station number", "number", "uic_ref", "osm_uic_ref"),
            ("Platform label", "label", "atlas_designation", "osm_local_ref"),
            ("Operator", "operator", "atlas_business_org_abbr", "osm_operator"),
            ("Routes", "routes", "atlas_routes", "osm_routes"),
        ),
    )

    @classmethod
    def all_in(cls, config: StopsSettings) -> list[Self]:
        return [cls("stops", config)]

    @property
    def dag_id(self) -> str:
        return "stops_refresh"

    @property
    def layout(self) -> Layout:
        return tables.LAYOUT

    @property
    def page(self) -> str:
        return "stops"

    @property
    def problems_page(self) -> str:
        return "problems"

    @property
    def unconfigured_because(self) -> str | None:
        missing = ", ".join(self.config.missing_stops_assets)
        return f"waypost.toml lacks the assets {missing}." if missing else None

    @property
    def input_assets(self) -> list[str]:
        return [] if self.unconfigured_because else list(self.config.stops.asset_keys.values())

    @property
    def timetables(self) -> list[str]:
        return [] if self.unconfigured_because else [self.config.stops.asset_keys["gtfs"]]

    def check_input(self, registry: Registry, key: str, payload: Payload, reading: Reading) -> Document:
        """Preprocessing is the check, so a run finds it done."""
        from waypost.stops.chain import parse_source

        roles = [role for role, asset in self.config.stops.asset_keys.items() if asset == key]
        facts = {role: parse_source(registry.home, role, payload.digest, payload.path, reading).facts for role in roles}
        return {"service": facts["gtfs"]["service"]} if "gtfs" in facts else {}

    def plan(self, request: Request) -> Generation | Idle:
        from waypost.stops.planning import plan

        return plan(request, self.config, self.rules, request.past_day or clock.today())

    def build(self, connection: Connection, draft: Draft) -> Built:
        from waypost.stops.steps import finish

        return Built(*finish(connection, draft))

    def fallback(self, generation: Generation) -> str | None:
        record = Record.of(generation)
        return f"{record.run_type} ({record.reason}). {record.explanation}" if record.reason in _DAMAGE else None

    def measures(self, record: Document) -> Iterator[Measure]:
        for role, source in record["sources"].items():
            for what, count in source["counts"].items():
                yield Measure(source["asset"], what, count, _ROWS_TOLERANCE, basis=role)
        for what, count in record["facts"]["counts"].items():
            yield Measure("The area within the border", what, count, _ROWS_TOLERANCE)
        if found := record["facts"].get("matches"):
            matched, platforms = found["matched"], found["platforms"]
            yield Measure("The match rate", "platforms matched", matched, _MATCH_TOLERANCE, platforms)

    def figures(self, record: Document) -> dict[str, object]:
        rows = {f"{one.subject}: {one.what}": one.count for one in self.measures(record) if one.basis}
        found = record["facts"].get("matches", {})
        return rows | {name.capitalize(): found.get(name) for name in ("platforms", "matched", "problems")}

    @property
    def shared_files(self) -> list[str]:
        return ["data/data_meta.json", "data/gtfs_atlas_stats.json"]

    def edition(self, generation: Generation) -> object:
        return generation.inputs, generation.record["valid_until"]

    def is_news(self, generation: Generation, before: Generation) -> bool:
        is_decided = generation.record.get("verdicts", []) != before.record.get("verdicts", [])
        return super().is_news(generation, before) or is_decided or generation.record["run_type"] != "atlas_cached"

    def export(self, connection: Connection, home: Home) -> None:
        reporting.export_statistics(connection, home, self.config)

    @classmethod
    def sections(cls, stats: Document) -> list[Section]:
        return report_sections(stats)

    def artifacts(self, generation: Generation) -> Iterable[str]:
        return Record.of(generation).artifacts.values()

    def details(self, survey: Survey, served: Generation | None) -> Document | None:
        if served is None or served.published_at is None:
            return None
        record = Record.of(served)
        return {
            **metadata.run_summary(record),
            "generation": served.id,
            "predecessor": served.predecessor,
            "run_id": served.run_id,
            "published_at": clock.iso(served.published_at),
            "age_seconds": round((clock.now() - served.published_at).total_seconds()),
            "last_overpass_query_at": clock.iso(record.sources["osm"].fetched_at),
            "versions": {source.asset: source.version for source in record.sources.values()},
        }

    def describe(self, details: Document) -> list[str]:
        rewritten, reused = (len(details[f"refresh_scope_tables_{how}"]) for how in ("rewritten", "reused"))
        return [
            f"{details['run_type']} ({details['reason']}): {details['explanation']}",
            f"{counted(rewritten, 'table')} rewritten, {reused} reused",
            *([f"Built from stale sources: {', '.join(details['stale_sources'])}"] if details["stale_sources"] else []),
        ]

    def headline(self, details: Document | None, stats: Document) -> dict[str, str]:
        rate, entries = (lookup(stats, key) for key in ("summary.match_rate_percent", "problems.stops_with_problems"))
        return {"Match rate": shown(rate, "%"), "Entries with a problem": shown(entries)} if details else {}

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        if details is None:
            return
        how = {key: details[key] for key in ("run_type", "reason")}
        put("stops_run_info", "The run type of the served stops, and its reason.", 1, **how)
        platforms, matched = (lookup(stats, f"summary.{key}") for key in ("atlas_platforms", "distinct_matched_atlas"))
        put("stops_platforms", "Official platforms.", platforms)
        put("stops_match_ratio", "The share of platforms that are matched.", platforms and (matched or 0) / platforms)
        for priority in PRIORITIES:
            for kind in PROBLEM_TYPES:
                count = lookup(stats, f"problems.by_priority.{priority}.{kind}")
                put("stops_problems", "Problems, dismissed ones too.", count, type=kind, priority=priority)
        for kind in CHANGES:
            put("stops_changes", "Differences from the previous run.", lookup(stats, f"changes.{kind}"), kind=kind)


KINDS = (Stops,)
