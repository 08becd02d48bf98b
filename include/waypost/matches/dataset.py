"""The datasets `match_<name>`."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

from psycopg.types.json import Jsonb

from waypost.config.schedules import Schedule
from waypost.conflation import decisions
from waypost.conflation.reviewed import DECISION_COLUMN, Browsing, Reviewed
from waypost.formats.tabular.text import Reading
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Built, Document, Gauges
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.following import Follower
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Goal, Request
from waypost.lifecycle.statistics.panels import Section
from waypost.lifecycle.statistics.values import shown
from waypost.lifecycle.survey import Survey
from waypost.matches.sections import CREDIT, HEADLINE, PROBLEM_TYPES, in_a_line, match_sections
from waypost.matches.settings import PREFIX, MatchSettings
from waypost.paths import Home, sql_file
from waypost.registry import windows
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.store.layout import Layout, Table

if TYPE_CHECKING:
    from waypost.registry.context import Registry

log = logging.getLogger(__name__)

_OBJECT = ("osm_type", "osm_id")
_TABLES = (
    Table("stops", (("stop_id",),), spatial=("geom",)),
    Table("osm_stops", (_OBJECT,), spatial=("geom",)),
    Table("matches", (("stop_id",),), ("osm_id",), spatial=("geom",)),
    Table("routes", (("route_id", "osm_id"),)),
    Table("problems", (("id",), ("problem_id",)), ("stop_id",), spatial=("geom",), computed=DECISION_COLUMN),
)
# A timetable changes with the seasons, and a map hardly shrinks.
_ROWS_TOLERANCES = {"gtfs": 0.5, "osm": 0.2}
_MATCH_TOLERANCE = 0.1
# Someone who works through a list should not have it renumbered after each decision.
_AFTER_DECIDING_SECONDS = 300


class Match(Reviewed, Follower):
    settings = MatchSettings
    schedule = Schedule("matching", "30 4 * * *")
    prefix = PREFIX
    heavy_modules = ("waypost.matches.building",)
    built_by = ("waypost.matches.building:build",)
    browsing = Browsing(
        folder="matches",
        side="The feed",
        problem_types=PROBLEM_TYPES,
        credit=CREDIT,
        text_columns="message name stop_id route_id osm osm_name fix",
        number_columns="relation_id score",
        evidence_columns="lines osm_lines",
        compared=(
            ("Name", "name", "stop_name", "osm_name"),
            ("Platform label", "label", "label", "osm_local_ref"),
            ("Lines", "", "lines", "osm_lines"),
            ("Operator", "", None, "operator"),
        ),
    )

    @classmethod
    def all_in(cls, config: MatchSettings) -> list[Self]:
        return [cls(cls.prefix + name, config) for name in config.matching]

    @property
    def layout(self) -> Layout:
        return Layout(self.name, _TABLES, declared_in="matches")

    @property
    def page(self) -> str:
        return f"matching/{self.short_name}"

    @property
    def timetables(self) -> list[str]:
        """Its stops are worth matching after its last day too."""
        return []

    def check_input(self, registry: Registry, key: str, payload: Payload, reading: Reading) -> Document:
        """Reading it is the check, so a run finds that done."""
        from waypost.matches.building import read_source

        role = "gtfs" if key == self.roles["gtfs"] else "osm"
        read_source(registry.home, self.name, role, payload.digest, reading, payload.path)
        return {}

    def build(self, connection: Connection, draft: Draft) -> Built:
        from waypost.matches.building import build

        record, findings = build(draft, self.layout)
        log.info("%s", in_a_line(record["summary"]))
        return Built(record, findings)

    def goal(self, request: Request) -> Goal:
        return Goal(self.rules, decisions.verdicts_as_seen(request.connection, self.name))

    def measures(self, record: Document) -> Iterator[Measure]:
        for role, counts in record["counts"].items():
            for what, count in counts.items():
                yield Measure(record["sources"][role]["asset"], what, count, _ROWS_TOLERANCES[role], basis=role)
        summary = record["summary"]
        yield Measure("The match rate", "stops matched", summary["matched"], _MATCH_TOLERANCE, summary["stops"])

    def figures(self, record: Document) -> dict[str, object]:
        return {label: record["summary"][key] for label, key in HEADLINE.items() if key != "match_rate_percent"}

    def is_news(self, generation: Generation, before: Generation) -> bool:
        return bool(generation.record["artifacts"] != before.record["artifacts"])

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        connection.execute(sql_file("matches/follow_decisions"), (Jsonb(generation.record.get("decided_stops", {})),))
        super().serve(connection, home, generation, is_rollback)
        # It may have been built before the latest decisions.
        if is_rollback:
            windows.arrive(connection, [self.window], windows.DECISIONS)

    def decided(self, connection: Connection) -> None:
        windows.run_again_at(connection, self.window, time.time() + _AFTER_DECIDING_SECONDS)

    def statistics(self, served: Generation) -> Document:
        return dict(served.record["summary"])

    @classmethod
    def sections(cls, stats: Document) -> list[Section]:
        return match_sections(stats)

    def artifacts(self, generation: Generation) -> Iterable[str]:
        return list(generation.record.get("artifacts", {}).values())

    def details(self, survey: Survey, served: Generation | None) -> Document | None:
        if served is None:
            return None
        versions = {source["asset"]: source["version"] for source in served.record["sources"].values()}
        return {"generation": served.id, "versions": versions, **served.record["summary"]}

    def describe(self, details: Document) -> list[str]:
        return [in_a_line(details)]

    def headline(self, details: Document | None, stats: Document) -> dict[str, str]:
        if details is None:
            return {}
        return {"Match rate": shown(details["match_rate_percent"], "%"), "Problems": shown(details["problems"])}

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        if details:
            ratio = details["matched"] / details["stops"]
            put("match_ratio", "The share of a feed's stops that are matched.", ratio, dataset=self.name)
            for kind in PROBLEM_TYPES:
                count = details["problems_by_type"].get(kind, 0)
                put("match_problems", "A matched feed's problems.", count, dataset=self.name, type=kind)


KINDS = (Match,)
