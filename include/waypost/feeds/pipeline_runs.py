"""Pipeline runs: the version in every slot going in, and the outputs coming out.

A schedule pipeline's run is a DAG run with a generation, like any dataset's. A realtime run has neither, and is a row
of its own. The view `waypost.pipeline_runs` shows both alike.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from psycopg.types.json import Json, Jsonb

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.feeds.settings import FeedSettings
from waypost.feeds.wiring import dag_id
from waypost.lifecycle.generations import Generation
from waypost.paths import sql_file
from waypost.registry import alerts, catalog, windows
from waypost.store.database import Connection, rows_as, scalar

if TYPE_CHECKING:
    from waypost.registry.context import Registry


@dataclass(frozen=True)
class PipelineRun:
    pipeline: str
    causes: list[str]
    arrivals: list[int]
    last_arrival_at: datetime | None
    started_at: datetime
    slots: dict[str, dict[str, int | None]]
    # None until the run is recorded.
    id: int | None = None
    dag_run_id: str | None = None
    state: Literal["running", "succeeded", "failed", "held"] = "running"
    finished_at: datetime | None = None
    outputs: dict[str, int] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    @property
    def run_id(self) -> str | None:
        """The DAG run's id, under the name that any dataset's run has for it."""
        return self.dag_run_id

    def versions(self, slot: str) -> dict[str, int]:
        return {key: version for key, version in self.slots.get(slot, {}).items() if version}

    @property
    def inputs(self) -> dict[str, int]:
        return {key: version for slot in self.slots for key, version in self.versions(slot).items()}


def read_slots(connection: Connection, config: Config, pipeline: str) -> PipelineRun:
    bindings = config.wiring.listeners[pipeline].bindings
    params = {"pipeline": pipeline, "assets": [binding.asset for binding in bindings]}
    now, arrivals, causes, last_arrival, latest = connection.execute(sql_file("feeds/slots"), params).fetchall()[0]
    slots: dict[str, dict[str, int | None]] = {}
    for binding in bindings:
        slots.setdefault(binding.slot, {})[binding.asset] = latest[binding.asset]
    return PipelineRun(pipeline, causes, arrivals, last_arrival, now, slots)


def waiting_for(config: Config, run: PipelineRun) -> list[str]:
    """The assets without which the pipeline cannot run: its required ones, and at least one feed."""
    return config.wiring.listeners[run.pipeline].waiting_for(run.inputs)


def require_ready(config: Config, run: PipelineRun) -> None:
    if missing := waiting_for(config, run):
        raise RefusedError(f"{run.pipeline} cannot run without a version of {', '.join(missing)}. Fetch or push one.")


def note_slots(connection: Connection, run: PipelineRun, dag_run_id: str) -> None:
    """What a schedule pipeline's run has read."""
    columns = "(causes, arrivals, last_arrival_at, slots) = (%s, %s, %s, %s)"
    values = run.causes, run.arrivals, run.last_arrival_at, Jsonb(run.slots), dag_id(run.pipeline), dag_run_id
    connection.execute(f"UPDATE waypost.runs SET {columns} WHERE (dag_id, run_id) = (%s, %s)", values)


def cover_arrivals(connection: Connection, generation: Generation) -> None:
    """Take out of the window the arrivals that the runs of this generation have read."""
    connection.execute(
        "DELETE FROM waypost.arrivals AS arrival USING waypost.runs"
        " WHERE (dag_id, generation) = (%s, %s) AND arrival.id = ANY(runs.arrivals)",
        (generation.job, generation.id),
    )


def keep_changes(connection: Connection, generation_id: int, diff: dict[str, Any], headline: str) -> None:
    """The diff is beside the record, which every status reads."""
    changed = "changes = %s, record = jsonb_set(record, '{report,changes}', %s)"
    connection.execute(
        f"UPDATE waypost.generations SET {changed} WHERE id = %s", (Json(diff), Jsonb(headline), generation_id)
    )


def changes_of(connection: Connection, run_id: int) -> dict[str, Any] | None:
    found = scalar(connection, "SELECT changes FROM waypost.pipeline_runs WHERE id = %s::bigint", (run_id,))
    return dict(found) if found else None


def fail(connection: Connection, run: PipelineRun, error: str) -> PipelineRun:
    """Record a realtime run's failure, which the same inputs would repeat. The next arrival tries again."""
    with connection.transaction():
        # It would repeat itself every few seconds.
        if [last.error for last in recent(connection, run.pipeline)] != [error]:
            alerts.add(connection, "run_failed", run.pipeline, f"The pipeline {run.pipeline} failed. {error}")
        return finish(connection, replace(run, state="failed", error=error))


def finish(connection: Connection, run: PipelineRun) -> PipelineRun:
    """Record a realtime run, and end its window."""
    windows.cover(connection, run.arrivals)
    values = {name: Jsonb(value) if isinstance(value, dict) else value for name, value in vars(run).items()}
    names = [name for name in values if name not in ("id", "finished_at")]
    ((number, finished_at),) = connection.execute(
        f"INSERT INTO waypost.realtime_runs (finished_at, {', '.join(names)})"
        f" VALUES (clock_timestamp(), {', '.join(f'%({name})s' for name in names)}) RETURNING id, finished_at",
        values,
    )
    return replace(run, id=number, finished_at=finished_at)


def slot_versions(connection: Connection, config: Config, run: PipelineRun, slot: str) -> list[catalog.Version]:
    """A slot's versions in the order that they are bound. An optional asset with no version is left out."""
    versions = run.versions(slot)
    return [
        catalog.get_version(connection, key, versions[key])
        for key in FeedSettings.of(config).pipelines[run.pipeline].bound(slot)
        if key in versions
    ]


def all_slot_files(registry: Registry, connection: Connection, run: PipelineRun) -> dict[str, list[Path]]:
    return {
        slot: [registry.file_of(version)[0] for version in slot_versions(connection, registry.config, run, slot)]
        for slot in run.slots
    }


def find(connection: Connection, run_id: int) -> PipelineRun | None:
    return next(iter(_select(connection, [run_id])), None)


def recent(connection: Connection, pipeline: str, count: int = 1) -> list[PipelineRun]:
    return _newest(connection, [pipeline], count)


def last_of_each(connection: Connection, config: Config) -> dict[str, PipelineRun]:
    return {run.pipeline: run for run in _newest(connection, list(FeedSettings.of(config).pipelines), 1)}


def _newest(connection: Connection, pipelines: list[str], count: int) -> list[PipelineRun]:
    """Their numbers are found first, since the view would put every run together before it sorts."""
    numbers = connection.execute(sql_file("feeds/newest_runs"), {"pipelines": pipelines, "count": count})
    return _select(connection, [number for (number,) in numbers])


def _select(connection: Connection, numbers: list[int]) -> list[PipelineRun]:
    query = f"SELECT {', '.join(PipelineRun.__dataclass_fields__)} FROM waypost.pipeline_runs"
    return rows_as(PipelineRun, connection, f"{query} WHERE id = ANY(%s::bigint[]) ORDER BY id DESC", (numbers,))
