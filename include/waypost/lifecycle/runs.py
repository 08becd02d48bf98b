"""What became of each DAG run. Tasks write it, and whatever only Airflow saw is copied in."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from psycopg.rows import class_row

from waypost.paths import sql_file
from waypost.registry import alerts
from waypost.store.database import Connection, advisory_lock, scalar

State = Literal["running", "succeeded", "failed", "held"]
# The branch of a run that is about a past day, and so says nothing of today's data.
REPLAY = "replay"


@dataclass(frozen=True)
class Key:
    dag_id: str
    run_id: str
    # Airflow's count of how often the run was cleared.
    attempt: int = 0


@dataclass(frozen=True)
class Run:
    dag_id: str
    run_id: str | None
    state: State
    started_at: datetime
    finished_at: datetime | None
    # Also that of a task which will be tried again.
    error: str | None
    branch: str | None = None
    reason: str | None = None
    explanation: str | None = None


@dataclass(frozen=True)
class Dag:
    is_paused: bool
    next_run_at: datetime | None
    # The state of a run that has not ended.
    activity: str | None


def note(
    connection: Connection, key: Key, task: str, error: str | None = None, started_at: datetime | None = None
) -> None:
    """A task is at work, or has met an error."""
    given = {"task": task, "error": error, "started_at": started_at}
    connection.execute(sql_file("lifecycle/note_run"), vars(key) | given)


def note_branch(connection: Connection, key: Key, branch: str, reason: str | None, explanation: str) -> None:
    query = "UPDATE waypost.runs SET (branch, reason, explanation) = (%s, %s, %s) WHERE (dag_id, run_id) = (%s, %s)"
    connection.execute(query, (branch, reason, explanation, key.dag_id, key.run_id))


def end(
    connection: Connection, key: Key, state: State, error: str | None = None, at: datetime | None = None
) -> Run | None:
    """Returns the run if this changed it. A failure alerts once, however many notice it."""
    with connection.cursor(row_factory=class_row(Run)) as cursor:
        run = cursor.execute(
            sql_file("lifecycle/end_run"), vars(key) | {"state": state, "error": error, "at": at}
        ).fetchone()
    if run and state == "failed":
        alert_failure(connection, key, run.error)
    return run


def alert_failure(connection: Connection, key: Key, error: str | None) -> None:
    once = f"failed:{key.dag_id}:{key.run_id}:{key.attempt}"
    alerts.add(connection, "run_failed", key.dag_id, failure_text(key, error), once)


def failure_text(key: Key, error: str | None) -> str:
    return f"The run {key.run_id} of {key.dag_id} {error}"


def last(connection: Connection, dag_id: str) -> Run | None:
    """The newest that has ended."""
    ended = "state <> 'running' AND branch IS DISTINCT FROM %s"
    return next(iter(_select(connection, dag_id, ended, [REPLAY], 1)), None)


def recent(connection: Connection, dag_id: str, count: int) -> list[Run]:
    return _select(connection, dag_id, "true", [], count)


def get(connection: Connection, dag_id: str, run_id: str) -> Run | None:
    return next(iter(_select(connection, dag_id, "run_id = %s", [run_id], 1)), None)


def is_replay(connection: Connection, key: Key) -> bool:
    query = "SELECT branch = %s FROM waypost.runs WHERE (dag_id, run_id) = (%s, %s)"
    return bool(scalar(connection, query, (REPLAY, key.dag_id, key.run_id)))


def running(connection: Connection, dag_id: str) -> dict[Key, str | None]:
    """Each with the error that it is about to try again after."""
    query = "SELECT run_id, attempt, error FROM waypost.runs WHERE dag_id = %s AND state = 'running'"
    return {Key(dag_id, run_id, attempt): error for run_id, attempt, error in connection.execute(query, (dag_id,))}


def dag(connection: Connection, dag_id: str) -> Dag | None:
    """None until Airflow has found it."""
    query = "SELECT is_paused, next_run_at, activity FROM waypost.dags WHERE dag_id = %s"
    return next((Dag(*row) for row in connection.execute(query, (dag_id,))), None)


def note_dag(connection: Connection, dag_id: str, found: Dag) -> None:
    if dag(connection, dag_id) != found:
        connection.execute(
            "INSERT INTO waypost.dags VALUES (%s, %s, %s, %s) ON CONFLICT (dag_id) DO UPDATE"
            " SET (is_paused, next_run_at, activity) = (excluded.is_paused, excluded.next_run_at, excluded.activity)",
            (dag_id, *vars(found).values()),
        )


def claim_turn(connection: Connection, name: str, run_id: str, is_running: Callable[[str], bool]) -> str:
    """A backfill starts its runs all at once. The turn is taken unless a running one has it. Returns the holder."""
    with advisory_lock(connection, f"lease:{name}"):
        holder: str | None = scalar(connection, "SELECT run_id FROM waypost.leases WHERE name = %s", (name,))
        if holder and holder != run_id and is_running(holder):
            return holder
        connection.execute(
            "INSERT INTO waypost.leases VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET run_id = excluded.run_id",
            (name, run_id),
        )
    return run_id


def _select(connection: Connection, dag_id: str, condition: str, values: list[object], count: int) -> list[Run]:
    query = f"SELECT {', '.join(Run.__dataclass_fields__)} FROM waypost.runs WHERE dag_id = %s AND {condition}"
    with connection.cursor(row_factory=class_row(Run)) as cursor:
        return cursor.execute(f"{query} ORDER BY started_at DESC LIMIT %s", [dag_id, *values, count]).fetchall()
