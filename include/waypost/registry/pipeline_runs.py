"""Pipeline runs: the version in every slot going in, and the outputs coming out."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from psycopg.rows import class_row
from psycopg.types.json import Json, Jsonb

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.paths import sql_file
from waypost.registry import alerts, catalog, windows
from waypost.store.database import Connection, scalar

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
        """As any dataset's run has one."""
        return self.dag_run_id

    def versions(self, slot: str) -> dict[str, int]:
        return {key: version for key, version in self.slots.get(slot, {}).items() if version}

    @property
    def inputs(self) -> dict[str, int]:
        return {key: version for slot in self.slots for key, version in self.versions(slot).items()}


def read_slots(connection: Connection, config: Config, pipeline: str) -> PipelineRun:
    bindings = config.wiring.bindings[pipeline]
    params = {"pipeline": pipeline, "assets": [binding.asset for binding in bindings]}
    now, arrivals, causes, last_arrival, latest = connection.execute(sql_file("registry/slots"), params).fetchall()[0]
    slots: dict[str, dict[str, int | None]] = {}
    for binding in bindings:
        slots.setdefault(binding.slot, {})[binding.asset] = latest[binding.asset]
    return PipelineRun(pipeline, causes, arrivals, last_arrival, now, slots)


def waiting_for(config: Config, run: PipelineRun) -> list[str]:
    """The assets without which the pipeline cannot run: its required ones, and at least one feed."""
    pipeline = config.pipelines[run.pipeline]
    held = set(run.inputs)
    required = [binding.asset for binding in config.wiring.bindings[run.pipeline] if binding.required]
    feeds = pipeline.realtime_inputs or pipeline.bound("schedule")
    return [key for key in required if key not in held] or ([] if held & set(feeds) else feeds)


def require_ready(config: Config, run: PipelineRun) -> None:
    if missing := waiting_for(config, run):
        raise RefusedError(f"{run.pipeline} cannot run without a version of {', '.join(missing)}. Fetch or push one.")


def save(connection: Connection, run: PipelineRun) -> PipelineRun:
    values = {name: Jsonb(value) if isinstance(value, dict) else value for name, value in vars(run).items()}
    names = [name for name in values if name != "id"]
    columns, placeholders = ", ".join(names), ", ".join(f"%({name})s" for name in names)
    if run.id:
        connection.execute(f"UPDATE waypost.pipeline_runs SET ({columns}) = ({placeholders}) WHERE id = %(id)s", values)
        return run
    query = f"INSERT INTO waypost.pipeline_runs ({columns}) VALUES ({placeholders}) RETURNING id"
    return replace(run, id=scalar(connection, query, values))


def begin(connection: Connection, run: PipelineRun) -> PipelineRun:
    """Record a run that goes on in another task. Any earlier one that never ended was killed."""
    with connection.transaction():
        connection.execute(
            "UPDATE waypost.pipeline_runs SET state = 'failed', finished_at = now(), error = 'It was interrupted.'"
            " WHERE pipeline = %s AND state = 'running'",
            (run.pipeline,),
        )
        return save(connection, run)


def succeed(connection: Connection, run_id: int, outputs: dict[str, int]) -> None:
    """For a finished run whose result is published, at once or after an approval."""
    query = "UPDATE waypost.pipeline_runs SET state = 'succeeded', outputs = %s WHERE id = %s"
    connection.execute(query, (Jsonb(outputs), run_id))


def keep_changes(connection: Connection, run_id: int, diff: dict[str, Any], headline: str) -> None:
    """The diff is beside the report, which every status reads."""
    query = "UPDATE waypost.pipeline_runs SET changes = %s, report = report || %s WHERE id = %s"
    connection.execute(query, (Json(diff), Jsonb({"changes": headline}), run_id))


def changes_of(connection: Connection, run_id: int) -> dict[str, Any] | None:
    found = scalar(connection, "SELECT changes FROM waypost.pipeline_runs WHERE id = %s::numeric", (run_id,))
    return dict(found) if found else None


def fail(connection: Connection, run: PipelineRun, error: str, report: dict[str, Any] | None = None) -> PipelineRun:
    """For a failure that the same inputs would repeat. The next arrival tries again."""
    with connection.transaction():
        # A schedule's DAG tells of its failures. Realtime would repeat itself every few seconds.
        if not run.dag_run_id and [last.error for last in recent(connection, run.pipeline)] != [error]:
            alerts.add(connection, "run_failed", run.pipeline, f"The pipeline {run.pipeline} failed. {error}")
        return finish(connection, replace(run, state="failed", error=error, report=report or {}))


def slot_versions(connection: Connection, config: Config, run: PipelineRun, slot: str) -> list[catalog.Version]:
    """In the order that they are bound. An optional asset with no version is left out."""
    versions = run.versions(slot)
    return [
        catalog.get_version(connection, key, versions[key])
        for key in config.pipelines[run.pipeline].bound(slot)
        if key in versions
    ]


def all_slot_files(registry: "Registry", connection: Connection, run: PipelineRun) -> dict[str, list[Path]]:
    return {
        slot: [registry.file_of(version)[0] for version in slot_versions(connection, registry.config, run, slot)]
        for slot in run.slots
    }


def find(connection: Connection, run_id: int) -> PipelineRun | None:
    return next(iter(_select(connection, "id = %s::bigint", [run_id], 1)), None)


def get(connection: Connection, run_id: int) -> PipelineRun:
    if (found := find(connection, run_id)) is None:
        raise RefusedError("This run's record is no longer kept. Clear take_snapshot with its downstream tasks.")
    return found


def recent(connection: Connection, pipeline: str, count: int = 1) -> list[PipelineRun]:
    return _select(connection, "pipeline = %s", [pipeline], count)


def finish(connection: Connection, run: PipelineRun) -> PipelineRun:
    windows.cover(connection, run.arrivals)
    return save(connection, replace(run, finished_at=scalar(connection, "SELECT clock_timestamp()")))


def _select(connection: Connection, condition: str, values: list[object], count: int) -> list[PipelineRun]:
    query = f"SELECT {', '.join(PipelineRun.__dataclass_fields__)} FROM waypost.pipeline_runs WHERE {condition}"
    with connection.cursor(row_factory=class_row(PipelineRun)) as cursor:
        return cursor.execute(f"{query} ORDER BY id DESC LIMIT %s", [*values, count]).fetchall()
