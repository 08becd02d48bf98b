"""Pipeline runs: a snapshot of every slot going in, and the outputs published together coming out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from psycopg.rows import class_row
from psycopg.types.json import Jsonb

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.registry import alerts, catalog, windows
from waypost.registry.committing import add_version
from waypost.registry.context import Registry
from waypost.store.database import Connection, lock_until_commit, scalar
from waypost.store.digests import Payload
from waypost.store.sql_files import sql_file


@dataclass(frozen=True)
class Run:
    pipeline: str
    causes: list[str]
    arrivals: list[int]
    last_arrival_at: datetime | None
    started_at: datetime
    slots: dict[str, dict[str, int | None]]
    # None until the run is recorded.
    id: int | None = None
    dag_run_id: str | None = None
    state: Literal["running", "succeeded", "failed"] = "running"
    finished_at: datetime | None = None
    outputs: dict[str, int] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    def versions(self, slot: str) -> dict[str, int]:
        return {key: version for key, version in self.slots.get(slot, {}).items() if version}


@dataclass(frozen=True)
class Output:
    payload: Payload
    facts: dict[str, Any] = field(default_factory=dict)


def take_snapshot(connection: Connection, config: Config, pipeline: str) -> Run:
    bindings = config.wiring.bindings[pipeline]
    params = {"pipeline": pipeline, "assets": [binding.asset for binding in bindings]}
    now, arrivals, causes, last_arrival, latest = connection.execute(sql_file("registry/snapshot"), params).fetchall()[
        0
    ]
    slots: dict[str, dict[str, int | None]] = {}
    for binding in bindings:
        slots.setdefault(binding.slot, {})[binding.asset] = latest[binding.asset]
    return Run(pipeline, causes, arrivals, last_arrival, now, slots)


def waiting_for(config: Config, run: Run) -> list[str]:
    """The assets without which the pipeline cannot run: its required ones, and at least one feed."""
    pipeline = config.pipelines[run.pipeline]
    held = {key for slot in run.slots for key in run.versions(slot)}
    required = [binding.asset for binding in config.wiring.bindings[run.pipeline] if binding.required]
    feeds = pipeline.realtime_inputs or pipeline.bound("schedule")
    return [key for key in required if key not in held] or ([] if held & set(feeds) else feeds)


def require_ready(config: Config, run: Run) -> None:
    if missing := waiting_for(config, run):
        raise RefusedError(f"{run.pipeline} cannot run without a version of {', '.join(missing)}.")


def save(connection: Connection, run: Run) -> Run:
    values = {name: Jsonb(value) if isinstance(value, dict) else value for name, value in vars(run).items()}
    names = [name for name in values if name != "id"]
    columns, placeholders = ", ".join(names), ", ".join(f"%({name})s" for name in names)
    if run.id:
        connection.execute(f"UPDATE waypost.pipeline_runs SET ({columns}) = ({placeholders}) WHERE id = %(id)s", values)
        return run
    query = f"INSERT INTO waypost.pipeline_runs ({columns}) VALUES ({placeholders}) RETURNING id"
    return replace(run, id=scalar(connection, query, values))


def begin(connection: Connection, run: Run) -> Run:
    """Record a run that goes on in another task. Any earlier one that never ended was killed."""
    with connection.transaction():
        connection.execute(
            "UPDATE waypost.pipeline_runs SET state = 'failed', finished_at = now(), error = 'It was interrupted.'"
            " WHERE pipeline = %s AND state = 'running'",
            (run.pipeline,),
        )
        return save(connection, run)


def publish(
    registry: Registry, connection: Connection, run: Run, outputs: Mapping[str, Output], report: dict[str, Any]
) -> Run:
    """The outputs, their fan-out, the record and the end of the window, in one transaction."""
    with connection.transaction():
        if run.id:
            lock_until_commit(connection, f"publish:{run.pipeline}")
            require_newest(connection, run)
        versions = {}
        for key, output in sorted(outputs.items()):
            catalog.register(connection, key, lock=True)
            latest = catalog.latest_version(connection, key)
            if latest is None or latest.digest != output.payload.digest:
                versions[key] = add_version(registry, connection, key, output.payload, output.facts, latest is None)
            else:
                versions[key] = latest.id
                if not registry.blobs.is_intact(latest.digest):
                    registry.blobs.keep(output.payload)
        return _finish(connection, replace(run, state="succeeded", outputs=versions, report=report, error=None))


def fail(connection: Connection, run: Run, error: str, report: dict[str, Any] | None = None) -> Run:
    """For a failure that the same inputs would repeat. The next arrival tries again."""
    with connection.transaction():
        # Airflow tells of a schedule's failures. Realtime would repeat itself every few seconds.
        if not run.dag_run_id and [last.error for last in recent(connection, run.pipeline)] != [error]:
            alerts.add(connection, "run_failed", run.pipeline, f"The pipeline {run.pipeline} failed. {error}")
        return _finish(connection, replace(run, state="failed", error=error, report=report or {}))


def require_newest(connection: Connection, run: Run) -> None:
    query = "SELECT max(id) FROM waypost.pipeline_runs WHERE pipeline = %s AND id > %s AND state = 'succeeded'"
    if newer := scalar(connection, query, (run.pipeline, run.id)):
        raise RefusedError(
            f"Run {newer} of {run.pipeline} has published since this run took its snapshot, so this one may not."
            " The published feed is untouched. Clear take_snapshot with its downstream tasks, or trigger a new run."
        )


def get(connection: Connection, run_id: int) -> Run:
    found = _select(connection, "id = %s", [run_id], 1)
    if not found:
        raise RefusedError("This run's snapshot is no longer kept. Clear take_snapshot with its downstream tasks.")
    return found[0]


def recent(connection: Connection, pipeline: str, count: int = 1) -> list[Run]:
    return _select(connection, "pipeline = %s", [pipeline], count)


def _finish(connection: Connection, run: Run) -> Run:
    windows.cover(connection, run.arrivals)
    return save(connection, replace(run, finished_at=scalar(connection, "SELECT clock_timestamp()")))


def _select(connection: Connection, condition: str, values: list[object], count: int) -> list[Run]:
    query = f"SELECT {', '.join(Run.__dataclass_fields__)} FROM waypost.pipeline_runs WHERE {condition}"
    with connection.cursor(row_factory=class_row(Run)) as cursor:
        return cursor.execute(f"{query} ORDER BY id DESC LIMIT %s", [*values, count]).fetchall()
