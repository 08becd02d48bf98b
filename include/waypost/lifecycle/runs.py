"""What became of each DAG run. Tasks write it, and whatever only Airflow saw is copied in."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import psycopg
from psycopg.types.json import Jsonb

from waypost.errors import HeldError, WaypostError
from waypost.paths import sql_file
from waypost.registry import alerts
from waypost.store.database import Connection, advisory_lock, rows_as, scalar

State = Literal["running", "succeeded", "failed", "held"]
# What became of a held run.
Answer = Literal["approved", "rejected"]
# The branch of a run that is about a past day, and so says nothing of today's data.
REPLAY = "replay"
# The branch of a run that has nothing to publish.
UP_TO_DATE = "up_to_date"
# The error of a run that ended with no word from its tasks.
UNEXPLAINED = "failed. See its log in Airflow."

log = logging.getLogger(__name__)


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
    state: State | Answer
    started_at: datetime
    finished_at: datetime | None
    # Also that of a task which will be tried again.
    error: str | None
    branch: str | None = None
    reason: str | None = None
    explanation: str | None = None
    attempt: int = 0
    generation: int | None = None
    held_because: list[str] | None = None


@dataclass(frozen=True)
class Dag:
    is_paused: bool
    next_run_at: datetime | None
    # The state of a run that has not ended.
    activity: str | None


@contextmanager
def recorded(
    connection: Connection, key: Key, task: str, nth: int = -1, since: datetime | None = None
) -> Iterator[None]:
    """Note that a task is at work, and any error that it meets. `nth` tells mapped tasks apart."""

    def note(error: str | None) -> None:
        given = {"task": f"{task}[{nth}]", "error": error, "started_at": since}
        connection.execute(sql_file("lifecycle/note_run"), vars(key) | given)

    note(None)
    try:
        yield
    except HeldError:
        end(connection, key, "held")
        raise
    except Exception as error:
        with suppress(psycopg.Error):
            note(failure(task, error))
        raise


def failure(task: str, error: object) -> str:
    # A library's message may quote a URL or a password.
    cause = error if isinstance(error, WaypostError) else "See its log in Airflow."
    return f"failed in {task}. {cause}"


def note_branch(connection: Connection, key: Key, branch: str, reason: str | None, explanation: str) -> None:
    log.info("%s%s: %s", branch, f" ({reason})" if reason else "", explanation)
    query = "UPDATE waypost.runs SET (branch, reason, explanation) = (%s, %s, %s) WHERE (dag_id, run_id) = (%s, %s)"
    connection.execute(query, (branch, reason, explanation, key.dag_id, key.run_id))


def note_generation(connection: Connection, key: Key, generation_id: int | None) -> None:
    """A run that is cleared may plan otherwise than before."""
    forgotten = ", ".join(f"{name} = NULL" for name in ("branch", "reason", "explanation", "held_because", "answer"))
    query = f"UPDATE waypost.runs SET generation = %s, {forgotten}"
    connection.execute(f"{query} WHERE (dag_id, run_id) = (%s, %s)", (generation_id, key.dag_id, key.run_id))


def note_hold(connection: Connection, dag_id: str, generation_id: int, errors: list[str]) -> None:
    """The findings go with their generation, and the run must go on saying why."""
    query = "UPDATE waypost.runs SET held_because = %s WHERE (dag_id, generation, state) = (%s, %s, 'running')"
    connection.execute(query, (errors, dag_id, generation_id))


def note_answer(connection: Connection, dag_id: str, generation_id: int, answer: Answer) -> None:
    query = "UPDATE waypost.runs SET answer = %s WHERE (dag_id, generation) = (%s, %s)"
    connection.execute(query, (answer, dag_id, generation_id))


def end_unexplained(connection: Connection, key: Key, guess: str, at: datetime | None = None) -> None:
    """Airflow says that it failed, and no task has said why. A held run of which a part was cleared is held still."""
    run = get(connection, key.dag_id, key.run_id)
    if run and run.held_because and not run.error:
        end(connection, key, "held", at=at)
    elif run and (run.attempt, run.error) == (key.attempt, UNEXPLAINED):
        query = "UPDATE waypost.runs SET error = %s WHERE (dag_id, run_id) = (%s, %s)"
        connection.execute(query, (guess, key.dag_id, key.run_id))
    else:
        end(connection, key, "failed", guess, at)


def end(connection: Connection, key: Key, state: State, error: str | None = None, at: datetime | None = None) -> None:
    """A failure alerts once, however many notice it."""
    ending = vars(key) | {"state": state, "error": error, "at": at}
    if (changed := connection.execute(sql_file("lifecycle/end_run"), ending).fetchone()) and state == "failed":
        alert_failure(connection, key, changed[0])


def alert_failure(connection: Connection, key: Key, error: str | None) -> None:
    once = f"failed:{key.dag_id}:{key.run_id}:{key.attempt}"
    alerts.add(connection, "run_failed", key.dag_id, failure_text(key, error), once)


def failure_text(key: Key, error: str | None) -> str:
    return f"The run {key.run_id} of {key.dag_id} {error}"


def last_of_each(connection: Connection, dag_ids: Iterable[str]) -> dict[str, Run]:
    """Each DAG's newest run that has ended."""
    ended = "dag_id = wanted AND state <> 'running' AND branch IS DISTINCT FROM %s ORDER BY started_at DESC LIMIT 1"
    newest = f"unnest(%s::text[]) AS wanted, LATERAL (SELECT * FROM waypost.runs WHERE {ended}) AS runs"
    return {run.dag_id: run for run in _select(connection, newest, list(dag_ids), REPLAY)}


def recent(connection: Connection, dag_id: str, count: int) -> list[Run]:
    return _select(connection, "waypost.runs WHERE dag_id = %s ORDER BY started_at DESC LIMIT %s", dag_id, count)


def get(connection: Connection, dag_id: str, run_id: str) -> Run | None:
    return next(iter(_select(connection, "waypost.runs WHERE (dag_id, run_id) = (%s, %s)", dag_id, run_id)), None)


def named(connection: Connection, keys: Iterable[Key]) -> dict[tuple[str, str | None], Run]:
    """These runs by DAG and run id, in whatever attempt they are."""
    wanted = "jsonb_to_recordset(%s) AS wanted (dag_id text, run_id text) JOIN waypost.runs USING (dag_id, run_id)"
    return {(run.dag_id, run.run_id): run for run in _select(connection, wanted, Jsonb([vars(key) for key in keys]))}


def running(connection: Connection) -> list[Run]:
    return _select(connection, "waypost.runs WHERE state = 'running' ORDER BY started_at")


def dags(connection: Connection) -> dict[str, Dag]:
    """The DAGs that Airflow has found."""
    query = "SELECT dag_id, is_paused, next_run_at, activity FROM waypost.dags"
    return {dag_id: Dag(*state) for dag_id, *state in connection.execute(query)}


def note_dags(connection: Connection, found: Mapping[str, Dag]) -> None:
    known = dags(connection)
    if changed := [vars(dag) | {"dag_id": dag_id} for dag_id, dag in sorted(found.items()) if known.get(dag_id) != dag]:
        connection.execute(
            "INSERT INTO waypost.dags SELECT * FROM json_populate_recordset(NULL::waypost.dags, %s)"
            " ON CONFLICT (dag_id) DO UPDATE"
            " SET (is_paused, next_run_at, activity) = (excluded.is_paused, excluded.next_run_at, excluded.activity)",
            (json.dumps(changed, default=str),),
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


def _select(connection: Connection, source: str, *values: object) -> list[Run]:
    answered = {"state": "CASE state WHEN 'held' THEN coalesce(answer, state) ELSE state END AS state"}
    columns = ", ".join(answered.get(name, name) for name in Run.__dataclass_fields__)
    return rows_as(Run, connection, f"SELECT {columns} FROM {source}", values)
