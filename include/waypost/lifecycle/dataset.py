"""What a kind of dataset says of itself. The lifecycle does the rest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict

from waypost import clock
from waypost.config import Config
from waypost.config.schedules import period_of
from waypost.lifecycle import runs
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.generations import Generation, Head
from waypost.paths import Home
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.store.layout import Layout
from waypost.tabular.text import Reading

if TYPE_CHECKING:
    from waypost.registry.context import Registry

Document = dict[str, Any]


class Options(BaseModel):
    """A run's conf. A subclass declares the DAG's params."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Gauges(Protocol):
    def __call__(self, name: str, meaning: str, value: Any, /, **labels: object) -> None: ...


@dataclass(frozen=True)
class Dataset:
    """`status`, `approve` and every DAG parse import each kind's subclass, so it loads no numeric library."""

    name: str
    config: Config

    # The module whose `graph(dataset)` adds the DAG's tasks, and whose docstring is the DAG's docs.
    graph: ClassVar[str | None] = None
    # Its key in `[schedules]`.
    schedule: ClassVar[str | None] = None
    options: ClassVar[type[Options]] = Options

    @classmethod
    def all_in(cls, config: Config) -> Iterable["Dataset"]:
        raise NotImplementedError

    @property
    def dag_id(self) -> str:
        return self.name

    @property
    def cron(self) -> str | None:
        return self.schedule and getattr(self.config.schedules, self.schedule)

    @property
    def layout(self) -> Layout | None:
        return None

    @property
    def page(self) -> str:
        """In the console."""
        return self.name

    @property
    def unconfigured_because(self) -> str | None:
        """For a dataset whose DAG exists before anyone has set it up."""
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

    def check_input(self, registry: "Registry", key: str, payload: Payload, reading: Reading) -> Document:
        """Raise BadInputError for bytes that must not become a version of an input. Returns facts for the version."""
        return {}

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
        """Just before a generation is served for the first time."""

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        """In the transaction that moves the head, for what is published outside the layout's tables."""

    def resumed(self, connection: Connection) -> None:
        """For a dataset that has no schedule to start its next run."""

    def export(self, connection: Connection, home: Home) -> None:
        """Make the statistics describe the head."""

    def artifacts(self, generation: Generation) -> Iterable[str]:
        return ()

    def tidy(self, connection: Connection, has_dropped: bool) -> None:
        """After each run, and its dropping of old generations."""

    def end_run(
        self,
        connection: Connection,
        key: runs.Key,
        state: runs.State,
        error: str | None = None,
        at: datetime | None = None,
    ) -> runs.Run | None:
        """Whether a task says so or Airflow does."""
        return runs.end(connection, key, state, error, at)

    def last_run(self, connection: Connection) -> runs.Run | None:
        return runs.last(connection, self.dag_id)

    def overdue_because(self, connection: Connection, head: Head) -> str | None:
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

    def details(self, connection: Connection, served: Generation | None) -> Document | None:
        return None

    def describe(self, details: Document) -> list[str]:
        """The details, as lines for people."""
        return []

    def headline(self, details: Document | None, stats: Document) -> Mapping[str, str] | None:
        """The figures of its card in the overview. Without a card it is a row in the list of feeds."""
        return None

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        """Its own metrics."""
