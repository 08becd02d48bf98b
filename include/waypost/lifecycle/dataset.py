"""What a kind of dataset says of itself. The lifecycle does the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from waypost import clock
from waypost.config import Config
from waypost.config.schedules import Schedule, period_of
from waypost.config.wiring import window_of
from waypost.errors import RefusedError
from waypost.formats.tabular.text import Reading
from waypost.lifecycle import generations, planning, runs
from waypost.lifecycle.checks import Finding, Measure
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Goal, Idle, Intent, Request, Source
from waypost.lifecycle.statistics import history
from waypost.lifecycle.statistics.export import export_stats, exporting
from waypost.lifecycle.statistics.panels import Section
from waypost.lifecycle.survey import Survey
from waypost.paths import Home
from waypost.store.database import Connection, Database
from waypost.store.digests import Payload
from waypost.store.layout import Layout, ensure_tables
from waypost.store.rules import digest_of_rules

if TYPE_CHECKING:
    from waypost.registry.context import Registry

Document = dict[str, Any]
_LATE_SECONDS = 900


@dataclass(frozen=True)
class Built:
    # What came of a generation's plan. It lists the plan's `sources` too.
    record: Document
    findings: Sequence[Finding] = ()


class Gauges(Protocol):
    def __call__(self, name: str, meaning: str, value: Any, /, **labels: object) -> None: ...


@dataclass(frozen=True, eq=False)
class Dataset:
    """`status`, `approve` and every DAG parse import each kind's subclass, so it loads numeric libraries late."""

    name: str
    config: Config

    settings: ClassVar[type[Config]] = Config
    # Before the name of its section, for a kind that may have several.
    prefix: ClassVar[str] = ""
    schedule: ClassVar[Schedule | None] = None
    # False for one that runs in the host.
    has_dag: ClassVar[bool] = True
    # For one that has no generations, what to say to someone who wants to approve or roll it back.
    instead_of_generations: ClassVar[str | None] = None
    # The functions that build it, each as `module:name`. A change to anything that they use builds it again.
    built_by: ClassVar[Sequence[str]] = ()
    # Those that its runs import late. A scheduler, or the host, loads them once for all runs.
    heavy_modules: ClassVar[Sequence[str]] = ()
    # A template for its card on the registry's page.
    registry_card: ClassVar[str | None] = None

    # What it is.

    @classmethod
    def all_in(cls, config: Any) -> Iterable[Dataset]:
        """`config` has the kind's `settings`."""
        raise NotImplementedError

    @property
    def dag_id(self) -> str:
        return self.name

    @property
    def has_generations(self) -> bool:
        return self.instead_of_generations is None

    @property
    def short_name(self) -> str:
        return self.name.removeprefix(self.prefix)

    @property
    def window(self) -> str:
        """Where the reasons for its next run gather."""
        return window_of(self.name)

    @property
    def cron(self) -> str | None:
        return getattr(self.config.schedules, self.schedule.key) if self.schedule else None

    @property
    def layout(self) -> Layout | None:
        return None

    @property
    def page(self) -> str:
        """Its address in the console."""
        return f"datasets/{self.name}"

    @property
    def more_tabs(self) -> Mapping[str, str]:
        """The console's tabs beside that of its page, each with its address."""
        return {}

    @property
    def unconfigured_because(self) -> str | None:
        """What it lacks, if its DAG exists before anyone has set it up."""
        return None

    @property
    def input_assets(self) -> list[str]:
        return []

    @property
    def output_assets(self) -> list[str]:
        return []

    @property
    def airflow_assets(self) -> dict[str, str]:
        """The URI by name, of those that get an event when it has news."""
        return {self.name: f"waypost://datasets/{self.name}"} | {
            key: f"waypost://assets/{key}" for key in self.output_assets
        }

    @property
    def editions_kept(self) -> int:
        return 2

    @property
    def timetables(self) -> list[str]:
        """The inputs and outputs that are GTFS feeds, and so run out."""
        return [key for key in (*self.input_assets, *self.output_assets) if self.config.asset(key).format == "gtfs"]

    # Planning and building.

    def check_input(self, registry: Registry, key: str, payload: Payload, reading: Reading) -> Document:
        """Raise BadInputError for bytes that must not become a version of an input. Returns facts for the version."""
        return {}

    @property
    def rules(self) -> str:
        return digest_of_rules(*self.built_by) if self.built_by else ""

    def prepare(self, connection: Connection) -> None:
        """Before each plan, create whichever of its tables and views are missing."""
        if self.layout:
            ensure_tables(connection, self.layout)

    def follow(self, request: Request) -> Intent[Source]:
        """Its inputs, by way of `planning.follow`."""
        raise NotImplementedError

    def goal(self, request: Request) -> Goal:
        return Goal(self.rules)

    def plan(self, request: Request) -> Generation | Idle:
        """A generation to build, or why there is none."""
        connection = request.connection
        self.prepare(connection)
        intent, goal = self.follow(request), self.goal(request)
        if settled := planning.settled(connection, intent, goal, self.layout):
            return settled
        if planning.is_built(connection, intent.head.generation, intent.recipe(goal), self.layout):
            return Idle("unchanged", "All that it is built from is as it was.")
        return planning.begin(request, intent, goal)

    def draft(self, database: Database, reader: Connection, home: Home, generation_id: int) -> Draft:
        """Raises RefusedError unless a task may go on with this generation."""
        draft = self.open_draft(database, reader, home, generation_id)
        if draft.generation.job != self.name:
            raise RefusedError("This run has no plan. Clear it from its start.")
        if draft.is_building and draft.generation.plan.get("rules", "") != self.rules:
            raise RefusedError(
                "Waypost was upgraded, or settings changed, after this run planned. Clear it from its start."
            )
        return draft

    def open_draft(self, database: Database, reader: Connection, home: Home, generation_id: int) -> Draft:
        return Draft(database, reader, home, generation_id)

    def build(self, connection: Connection, draft: Draft) -> Built:
        """Do whatever the draft's checkpoints still lack."""
        raise NotImplementedError

    @contextmanager
    def concluding(self, connection: Connection, draft: Draft, built: Built) -> Iterator[bool]:
        """A block around the check and its outcome. It yields False if nothing needs publishing."""
        yield True

    def concluded(self, connection: Connection, home: Home, generation: Generation) -> None:
        """Do what publishing or holding should not have waited for."""

    def fallback(self, generation: Generation) -> str | None:
        """What a run fell back to and why, if that is worth an alert."""
        return None

    def run_if_due(self, registry: Registry) -> None:
        """Do its work in the host, which has found that window closed."""
        raise NotImplementedError

    def run_now(self, registry: Registry) -> list[str]:
        """Run a dataset without a DAG, because someone asks. Returns lines about the outcome."""
        raise NotImplementedError

    # Checking and serving.

    def measures(self, record: Document) -> Iterable[Measure]:
        return ()

    def edition(self, generation: Generation) -> object:
        """Generations with an equal one count as one, for retention and rollback."""
        return generation.inputs

    def is_news(self, generation: Generation, before: Generation) -> bool:
        """Whether those who schedule on the dataset should hear of this publication."""
        return self.edition(generation) != self.edition(before)

    def label(self, generation: Generation) -> str:
        return f"generation {generation.id}"

    def make_ready(self, connection: Connection, generation: Generation) -> None:
        """Prepare a generation just before it is served for the first time."""

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        """Publish what lies outside the layout's tables, in the transaction that moves the head."""

    def artifacts(self, generation: Generation) -> Iterable[str]:
        return ()

    def tidy(self, connection: Connection, has_dropped: bool) -> None:
        """Tidy up after each run, once its old generations are dropped."""

    # Dropping it, once it has left the configuration.

    def owns(self, name: str) -> bool:
        """Whether the view or function of this name in its schema is its own, and not a user's."""
        return bool(self.layout and any(table.name == name for table in self.layout.tables))

    @property
    def written_assets(self) -> list[str]:
        """Every output that it may have had."""
        return []

    @property
    def shared_files(self) -> list[str]:
        return []

    # Telling of it.

    def figures(self, record: Document) -> Mapping[str, object]:
        """The few by which someone tells one result from another."""
        return {f"{one.subject}: {one.what}": str(one) for one in self.measures(record)}

    def last_run(self, survey: Survey) -> runs.Run | None:
        return survey.last_runs.get(self.dag_id)

    def is_empty(self, survey: Survey) -> bool:
        return survey.heads[self.name].generation is None if self.has_generations else self.last_run(survey) is None

    def overdue_because(self, survey: Survey) -> str | None:
        head, window = survey.heads[self.name], survey.open_windows.get(self.window)
        if window and (waited := -window.closes_in(self.config.listeners[self.window])) > _LATE_SECONDS:
            return f"A run has been due for {clock.lasting(waited)}."
        if not (self.cron and head.confirmed_at):
            return None
        age = clock.now() - head.confirmed_at
        late = age - timedelta(hours=self.config.alerts.stale_after_hours)
        # The limit is meant for a daily schedule, so a rarer one gets its other days on top.
        if late > timedelta() and late > period_of(self.cron, head.confirmed_at) - timedelta(days=1):
            return f"It was last refreshed {clock.lasting(age.total_seconds())} ago."
        return None

    @property
    def status_path(self) -> tuple[str, ...]:
        """Where in the status its details go."""
        return (self.name,)

    def details(self, survey: Survey, served: Generation | None) -> Document | None:
        return None

    def describe(self, details: Document) -> list[str]:
        """The details, as lines for people."""
        return []

    def headline(self, details: Document | None, stats: Document) -> Mapping[str, str] | None:
        """The figures of its card in the overview. With None it is a row in the list of feeds instead."""
        return {}

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        """Its own metrics."""

    @property
    def next_step(self) -> str | None:
        """What `waypost run` suggests after a success."""
        return None

    def can_preview(self, key: str) -> bool:
        """Whether an upload to this input can be tried first."""
        return False

    def statistics(self, served: Generation) -> Document | None:
        """Its block of `stats.json`."""
        return None

    @classmethod
    def sections(cls, stats: Document) -> list[Section]:
        """The panels of all the kind's blocks in `stats.json`, for the PDF."""
        return []

    def export(self, connection: Connection, home: Home) -> None:
        """Make the statistics describe the head."""
        with exporting(connection):
            served = generations.head(connection, self.name).generation
            if served and (block := self.statistics(served)):
                entry = self.name, served.run_id, clock.today(), served.id, clock.now(), {self.name: block}
                history.add(connection, history.Entry(*entry))
                export_stats(connection, home, self.config)
