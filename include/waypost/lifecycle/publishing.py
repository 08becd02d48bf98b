"""Moving a head forward: publishing, holding and approving."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from waypost.errors import RefusedError
from waypost.lifecycle import actions, checks, generations, runs, tables, withdrawals
from waypost.lifecycle.actions import Actor
from waypost.lifecycle.checks import Finding
from waypost.lifecycle.dataset import Dataset, Document
from waypost.lifecycle.generations import Generation, Head
from waypost.lifecycle.planning import RESULT
from waypost.paths import Home, sql_file
from waypost.registry import alerts
from waypost.store.database import Connection, records, scalar
from waypost.store.digests import fingerprint

log = logging.getLogger(__name__)


def conclude(
    connection: Connection,
    home: Home,
    dataset: Dataset,
    generation: Generation,
    record: Document,
    findings: Iterable[Finding] = (),
    is_waived: bool = False,
) -> None:
    """Check a fully built generation, and publish or hold it."""
    served = generations.get(connection, generation.predecessor) if generation.predecessor else None
    # What was withdrawn is no measure of what replaces it.
    served = None if withdrawals.used_by(served, withdrawals.current(connection)) else served
    findings = [*checks.compare(dataset.measures(record), dataset.measures(served.record) if served else ()), *findings]
    errors = [finding.message for finding in findings if finding.level == "error" and not is_waived]
    generation = replace(generation, record=record)
    if dataset.layout:
        tables.attach(connection, dataset.layout, generation, dataset.label(generation))
    if not errors:
        dataset.make_ready(connection, generation)
    with connection.transaction():
        head = generations.head(connection, dataset.name, lock=True)
        now = generations.get(connection, generation.id, "FOR NO KEY UPDATE")
        if now.published_at or now.state == "held":
            return
        generations.require_current(connection, now)
        if gone := withdrawals.used_by(now, withdrawals.current(connection)):
            asset = next(iter(gone.values()))["asset"]
            raise RefusedError(f"{asset} was rolled back after this run planned. The next run takes what it is now.")
        generation = generations.update(connection, now, record=record, state="held")
        checks.keep(connection, generation.id, findings)
        if errors:
            key = f"held:{fingerprint(dataset.name, head.revision, generation.inputs)}"
            alerts.add(connection, "held", dataset.name, held_because(dataset.name, errors), key)
        else:
            _publish(connection, home, dataset, head, generation, "run")


def approve(
    connection: Connection,
    home: Home,
    dataset: Dataset,
    only: int | None = None,
    by: Actor = actions.WAYPOST,
    cause: str = "approval",
) -> str:
    waiting = require_held(connection, dataset, only)
    dataset.make_ready(connection, waiting)
    with connection.transaction():
        head = generations.head(connection, dataset.name, lock=True)
        held, said = (
            require_held(connection, dataset, waiting.id),
            f"Published {dataset.label(waiting)} of {dataset.name}.",
        )
        _publish(connection, home, dataset, head, held, cause)
        runs.note_answer(connection, dataset.dag_id, held.id, "approved")
        actions.record(connection, dataset.name, "approve", held.id, by, said)
    if cause != "run":
        dataset.export(connection, home)
    return said


def require_held(connection: Connection, dataset: Dataset, only: int | None) -> Generation:
    """`only` is the generation that the caller saw, since a later run may have put another in its place."""
    if (held := generations.held(connection, dataset.name)) is None:
        raise RefusedError(f"Nothing of {dataset.name} is held.")
    if only not in (None, held.id):
        raise RefusedError(f"Generation {held.id} of {dataset.name} is now the one that is held. Look at it first.")
    return held


def due_events(connection: Connection) -> dict[str, list[dict[str, Any]]]:
    """By dataset, the publications that Airflow has yet to hear of."""
    due = defaultdict(list)
    for event in records(connection, "SELECT dataset, id AS event, generation, cause FROM waypost.events ORDER BY id"):
        due[event.pop("dataset")].append(event)
    return due


def forget_events(connection: Connection, name: str, up_to: int) -> None:
    connection.execute("DELETE FROM waypost.events WHERE dataset = %s AND id <= %s", (name, up_to))


def _publish(
    connection: Connection, home: Home, dataset: Dataset, head: Head, generation: Generation, cause: str
) -> None:
    generation = generations.update(connection, generation, state="published", published_at=server_time(connection))
    if head.generation and withdrawals.used_by(head.generation, withdrawals.current(connection)):
        generations.update(connection, head.generation, state="rolled_back", rolled_back_at=generation.published_at)
    move(connection, home, dataset, head, generation, cause)
    # Rebuilding what a rollback serves does not end the rollback.
    stands = head.is_rolled_back and head.generation and head.generation.inputs == generation.inputs
    rejected = [name for name in head.rejected if name != RESULT]
    generations.update_head(connection, dataset.name, is_rolled_back=bool(stands), rejected=rejected, confirmed_at=None)
    if cause == "run":
        log.info("Published %s of %s", dataset.label(generation), dataset.name)


def move(connection: Connection, home: Home, dataset: Dataset, head: Head, target: Generation, cause: str) -> None:
    if dataset.layout:
        tables.serve(connection, dataset.layout, target.id)
    dataset.serve(connection, home, target, is_rollback=cause == "rollback")
    is_news = head.generation is None or (head.generation.id != target.id and dataset.is_news(target, head.generation))
    values = {"job": dataset.name, "target": target.id, "cause": cause, "is_news": is_news}
    connection.execute(sql_file("lifecycle/move_head"), values)
    withdrawals.restore(connection, target)


def held_because(name: str, errors: list[str]) -> str:
    choice = f"If it is right, run `waypost approve {name}`, and if not, `waypost reject {name}`."
    return f"The new result of {name} is held. {' '.join(errors)} {choice}"


def server_time(connection: Connection) -> Any:
    return scalar(connection, "SELECT clock_timestamp()")
