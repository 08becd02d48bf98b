"""The datasets `overture_<name>`, of which places are one case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from psycopg import sql

from waypost import clock
from waypost.config.schedules import Schedule
from waypost.lifecycle import generations
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Built, Dataset, Document, Gauges
from waypost.lifecycle.drafts import Receipt, receipts
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Idle, Request
from waypost.lifecycle.statistics.values import shown
from waypost.lifecycle.survey import Survey
from waypost.overture import content_check, views
from waypost.overture.load import Load
from waypost.overture.plan import FINISHED, Loaded, Plan, edition_of
from waypost.overture.releases import release_day
from waypost.overture.settings import OvertureConfig, OvertureSettings
from waypost.overture.tables import FEATURES, layout_of
from waypost.paths import Home, sql_file
from waypost.store.database import Connection, Database, scalar
from waypost.store.layout import Layout, exists
from waypost.words import counted

if TYPE_CHECKING:
    from waypost.overture.planning import Planner

PREFIX = "overture_"
# The world lost 7 % of its places in its worst month, and a country about an eighth when a provider withdrew.
_ROWS_TOLERANCE = 0.25
# Purging reads the table and all its indexes, so it waits until this share of the rows is closed.
_WORTH_PURGING = 0.1


@dataclass(frozen=True, eq=False)
class Overture(Dataset):
    config: OvertureSettings

    settings: ClassVar[type[OvertureSettings]] = OvertureSettings
    heavy_modules: ClassVar[Sequence[str]] = ("waypost.overture.planning", "waypost.overture.steps")
    prefix = PREFIX
    schedule = Schedule("overture", "0 5 * * *")
    # The table's columns, if they do not come from the first release's files.
    declared: ClassVar[list[tuple[str, str]] | None] = None
    # What its rows are called, and what its metrics' names start with.
    noun: ClassVar[str] = "features"
    metrics: ClassVar[str] = "overture"

    @classmethod
    def all_in(cls, config: Any) -> list[Self]:
        return [cls(PREFIX + name, config) for name in config.overture]

    @property
    def section(self) -> OvertureConfig:
        return self.config.overture[self.short_name]

    @property
    def layout(self) -> Layout:
        return layout_of(self.name)

    @property
    def page(self) -> str:
        return f"overture/{self.short_name}"

    @property
    def editions_kept(self) -> int:
        return super().editions_kept if self.unconfigured_because else self.section.keep_releases

    def discover(self, request: Request) -> str | Idle:
        from waypost.overture.discovery import discover

        return discover(request.connection, self.name, self.section, request.options.get("release"), request.past_day)

    def plan(self, request: Request) -> Generation | Idle:
        """Plan for the release that an earlier task has `discovered`, if one has."""
        release = request.options.get("discovered") or self.discover(request)
        return release if isinstance(release, Idle) else self.planner(request).plan(release)

    def planner(self, request: Request) -> Planner:
        from waypost.overture.planning import Planner

        return Planner(request, self.layout, self.section, self.declared)

    def open_draft(self, database: Database, reader: Connection, home: Home, generation_id: int) -> Load:
        return Load(database, reader, home, generation_id, self.section)

    def load_partition(self, draft: Any, number: int) -> Receipt:
        from waypost.overture import steps

        return steps.load_partition(draft, number)

    def build(self, connection: Connection, draft: Any) -> Built:
        draft.require_reconciled()
        findings = [*draft.retyped(), *content_check.findings(draft.loaded, draft.before, self.noun)]
        return Built(draft.loaded.model_dump(mode="json"), findings)

    def fallback(self, generation: Generation) -> str | None:
        plan = generation.plan or generation.record
        is_remarkable = plan["fallback_reason"] not in (None, "forced", "no_predecessor")
        return f"a snapshot ({plan['fallback_reason']}). {plan['explanation']}" if is_remarkable else None

    def measures(self, record: Document) -> Iterator[Measure]:
        release = f"The release {record['release']}"
        yield Measure(release, self.noun, record["row_count"], _ROWS_TOLERANCE, basis=record["area_fingerprint"])

    def figures(self, record: Document) -> dict[str, object]:
        counts = {name.capitalize(): record["counts"][name] for name in ("added", "changed", "removed")}
        return {"Release": record["release"], self.noun.capitalize(): record["row_count"], **counts}

    def owns(self, name: str) -> bool:
        return name in ("current", "changes", "releases")

    def edition(self, generation: Generation) -> object:
        return edition_of(generation.record)

    def is_news(self, generation: Generation, before: Generation) -> bool:
        """A run with nothing new makes no generation."""
        return True

    def label(self, generation: Generation) -> str:
        return str(generation.record["release"])

    def make_ready(self, connection: Connection, generation: Generation) -> None:
        plan = Plan.model_validate(generation.record)
        views.ensure_views(connection, self.layout, plan.form, plan.added_columns)

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        if not is_rollback:
            views.point_at(connection, self.layout, generation.id, Plan.model_validate(generation.record))

    def artifacts(self, generation: Generation) -> Iterator[str]:
        partitions = (generation.record or generation.plan)["partitions"]
        yield from filter(None, (partition["artifact"] for partition in partitions))

    def tidy(self, connection: Connection, has_dropped: bool) -> None:
        """Purge the closed rows that no kept generation sees."""
        if (served := generations.head(connection, self.name).generation) is None:
            return
        if exists(connection, self.layout.parent(FEATURES)):
            # In case a reader was in the way when it was published.
            self.make_ready(connection, served)
        loaded, where = Loaded.model_validate(served.record), {"job": self.name, "store": self.layout.store}
        patched = connection.execute(sql_file("overture/oldest_readable"), where).fetchall() if has_dropped else []
        for table, holder, oldest in patched:
            if table != FEATURES or loaded.closed_rows > _WORTH_PURGING * loaded.row_count:
                _purge(connection, self.layout.child(table, holder), oldest)

    def summary(self, generation: Generation, is_detailed: bool = False) -> Document:
        """Its block of the status, or in detail that of `stats.json`."""
        loaded = Loaded.model_validate(generation.record)
        told = {"release", "predecessor", "mode", "fallback_reason", "explanation", "row_count", "schema_version"}
        return {
            **loaded.model_dump(
                include=told | {"licences", "datasets", "timings", "bytes_read"} if is_detailed else told
            ),
            **loaded.counts.model_dump(),
            "lag_days": (clock.today() - release_day(loaded.release)).days,
            "generation": generation.id,
            "run_id": generation.run_id,
            "published_at": clock.iso(generation.published_at),
        }

    def details(self, survey: Survey, served: Generation | None) -> Document | None:
        return self.summary(served) if served else None

    def describe(self, details: Document) -> list[str]:
        why = f" ({details['fallback_reason']})" if details["fallback_reason"] else ""
        counts = [f"{details[name]:,} {name}" for name in ("added", "changed", "removed") if details[name] is not None]
        return [
            f"Release {details['release']}, {counted(details['lag_days'], 'day')} old",
            f"{details['mode']}{why}: {details['explanation']}",
            ", ".join([f"{details['row_count']:,} {self.noun}", *counts]),
        ]

    def headline(self, details: Document | None, stats: Document) -> dict[str, str]:
        figures = {self.noun.capitalize(): "row_count", "Days since the release": "lag_days"}
        return {title: shown(details[key]) for title, key in figures.items()} if details else {}

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        def own(name: str, meaning: str, value: Any, /, **labels: object) -> None:
            which = {} if self.metrics == self.name else {"dataset": self.name}
            put(f"{self.metrics}_{name}", meaning, value, **which, **labels)

        for table, size in self.stored_bytes(connection).items():
            own("storage_bytes", "A table with its indexes, in all kept generations.", size, table=table)
        for kind, count in (self.progress(connection) or {}).items():
            if isinstance(count, int):
                own("checkpoints", "The partitions and units of an unfinished refresh, all and done.", count, kind=kind)
        if details is None:
            return
        how = {key: details[key] for key in ("release", "predecessor", "mode", "fallback_reason")}
        own("release_info", "The served release, and how it was applied.", 1, **how)
        own("lag_days", "The age of the served release.", details["lag_days"])
        own("rows", f"Served {self.noun}.", details["row_count"])
        for kind in ("added", "changed", "removed", "repaired"):
            own("changes", "Differences from the predecessor.", details[kind], kind=kind)

    def progress(self, connection: Connection) -> Document | None:
        """The checkpoints of the generation that is being built, or that a failed run left to resume."""
        draft = generations.unfinished(connection, self.name)
        if draft is None or draft.state == "held":
            return None
        partitions, is_loaded = len(draft.plan["partitions"]), receipts(connection, draft.id, FINISHED)
        return {
            "release": draft.plan["release"],
            "mode": draft.plan["mode"],
            "created_at": draft.created_at,
            "partitions": partitions,
            "partitions_done": partitions if is_loaded else len(receipts(connection, draft.id, FEATURES)),
            **self.derived_progress(connection, draft),
        }

    def derived_progress(self, connection: Connection, draft: Generation) -> dict[str, int]:
        return {}

    def stored_bytes(self, connection: Connection) -> dict[str, int]:
        """Each table's size, with its indexes and all kept generations."""
        return dict(connection.execute(sql_file("overture/storage"), (self.layout.store,)).fetchall())


def _purge(connection: Connection, child: sql.Identifier, oldest: int) -> None:
    closed = sql.SQL("FROM {} WHERE valid_to <= {}").format(child, oldest)
    if exists(connection, child) and scalar(connection, sql.SQL("SELECT EXISTS (SELECT {})").format(closed)):
        connection.execute(sql.SQL("DELETE {}").format(closed))
        # A server that runs only during `waypost run` never gets to this. Truncating would block readers.
        connection.execute(sql.SQL("VACUUM (ANALYZE, TRUNCATE false) {}").format(child))


KINDS = (Overture,)
