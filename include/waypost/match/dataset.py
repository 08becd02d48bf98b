"""The datasets `match_<name>`."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

from waypost import clock
from waypost.config import Config
from waypost.lifecycle import generations
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Document, Gauges
from waypost.lifecycle.following import Follower
from waypost.lifecycle.generations import Generation
from waypost.paths import Home
from waypost.registry import windows
from waypost.review.reviewed import DECISION_COLUMN, Browsing, Reviewed
from waypost.stats import history
from waypost.stats.export import export_stats, exporting
from waypost.stats.match_sections import CREDIT, PROBLEM_TYPES, in_a_line
from waypost.stats.values import shown
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.store.layout import Layout, Table
from waypost.tabular.text import Reading

if TYPE_CHECKING:
    from waypost.registry.context import Registry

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
    graph = "waypost.match.dag"
    schedule = "matching"
    prefix = "match_"
    browsing = Browsing(
        folder="match",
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
    def all_in(cls, config: Config) -> list[Self]:
        return [cls(cls.prefix + name, config) for name in config.matching]

    @property
    def layout(self) -> Layout:
        return Layout(self.name, _TABLES, declared_in="match")

    @property
    def page(self) -> str:
        return f"matching/{self.short_name}"

    @property
    def timetables(self) -> list[str]:
        """Its stops are worth matching after its last day too."""
        return []

    def check_input(self, registry: "Registry", key: str, payload: Payload, reading: Reading) -> Document:
        """Reading it is the check, so a run finds that done."""
        from waypost.match.runs import read_source

        role = "gtfs" if key == self.roles["gtfs"] else "osm"
        read_source(registry.home, self.name, role, payload.digest, reading, payload.path)
        return {}

    def measures(self, record: Document) -> Iterator[Measure]:
        for role, counts in record["counts"].items():
            for what, count in counts.items():
                yield Measure(record["sources"][role]["asset"], what, count, _ROWS_TOLERANCES[role], basis=role)
        summary = record["summary"]
        yield Measure("The match rate", "stops matched", summary["matched"], _MATCH_TOLERANCE, summary["stops"])

    def is_news(self, generation: Generation, before: Generation) -> bool:
        return bool(generation.record["artifacts"] != before.record["artifacts"])

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        super().serve(connection, home, generation, is_rollback)
        # It may have been built before the latest decisions.
        if is_rollback:
            self.resumed(connection)

    def decided(self, connection: Connection) -> None:
        windows.run_again_at(connection, windows.of_dataset(self.name), time.time() + _AFTER_DECIDING_SECONDS)

    def export(self, connection: Connection, home: Home) -> None:
        with exporting(connection):
            served = generations.head(connection, self.name).generation
            if served and not history.has_entry(connection, served.id):
                block = {self.name: served.record["summary"]}
                history.add(
                    connection, history.Entry(self.name, served.run_id, clock.today(), served.id, clock.now(), block)
                )
            export_stats(connection, home)

    def artifacts(self, generation: Generation) -> Iterable[str]:
        return list(generation.plan["artifacts"].values())

    def details(self, connection: Connection, served: Generation | None) -> Document | None:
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
