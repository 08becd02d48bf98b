"""Generations and the head, which names the one that is served."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from psycopg.types.json import Jsonb

from waypost.errors import NoVersionError, RefusedError
from waypost.store.database import Connection, records, rows_as, scalar


@dataclass(frozen=True)
class Generation:
    id: int
    job: str
    run_id: str
    state: Literal["building", "held", "published", "rolled_back", "dropped"]
    predecessor: int | None
    planned_revision: int
    # Counts its restarts, so that work begun before one is not recorded after it.
    attempt: int
    # What identifies each input, then how to build from them, then what came of it.
    inputs: dict[str, Any]
    plan: dict[str, Any]
    record: dict[str, Any]
    created_at: datetime
    published_at: datetime | None
    rolled_back_at: datetime | None

    @property
    def has_concluded(self) -> bool:
        """It was published, or turned out to be what was served already."""
        return self.published_at is not None or "same_as" in self.record


@dataclass(frozen=True)
class Head:
    generation: Generation | None = None
    # Counts every move, so a rollback also outdates earlier plans.
    revision: int = 0
    # When it was published, or later found to need no refresh.
    confirmed_at: datetime | None = None
    is_rolled_back: bool = False
    is_pinned: bool = False
    # By input, the values that rollbacks and rejections left, and the inputs whose latest value is one of those.
    left_inputs: dict[str, list[Any]] = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)
    # The inputs that were last left by a rejection.
    rejected: list[str] = field(default_factory=list)
    # The last alert on being paused or overdue. None until the dataset has planned a run.
    announced: str | None = None


def select(connection: Connection, condition: str, *values: object) -> list[Generation]:
    columns = ", ".join(Generation.__dataclass_fields__)
    return rows_as(Generation, connection, f"SELECT {columns} FROM waypost.generations WHERE {condition}", values)


def get(connection: Connection, generation_id: int, lock: str = "") -> Generation:
    found = select(connection, f"id = %s {lock}", generation_id)
    if not found:
        raise RefusedError(f"Generation {generation_id} is no longer kept. Trigger a new run.")
    return found[0]


def kept(connection: Connection, job: str) -> list[Generation]:
    """The generations that hold something, or may come to. The newest is first."""
    return select(connection, "job = %s AND state <> 'dropped' ORDER BY id DESC", job)


def recently_published(connection: Connection, job: str, count: int) -> list[Generation]:
    return select(connection, "job = %s AND published_at IS NOT NULL ORDER BY id DESC LIMIT %s", job, count)


def unfinished(connection: Connection, job: str) -> Generation | None:
    """The one that is being built or is held, and can still be published."""
    is_current = "planned_revision = (SELECT revision FROM waypost.heads WHERE job = generations.job)"
    return next(iter(select(connection, f"job = %s AND state IN ('building', 'held') AND {is_current}", job)), None)


def held(connection: Connection, job: str) -> Generation | None:
    found = unfinished(connection, job)
    return found if found and found.state == "held" else None


def held_output(connection: Connection, key: str) -> str:
    """The digest of an output that waits for approval."""
    for generation in select(connection, "state = 'held' AND record -> 'outputs' ? %s", key):
        if generation == held(connection, generation.job):
            return str(generation.record["outputs"][key]["digest"])
    raise NoVersionError(f"Nothing of {key} is held.")


def head(connection: Connection, job: str, lock: bool = False) -> Head:
    """Whoever also locks a generation locks the head first."""
    if lock:
        connection.execute("INSERT INTO waypost.heads (job) VALUES (%s) ON CONFLICT DO NOTHING", (job,))
    return heads(connection, [job], "FOR UPDATE" if lock else "").get(job, Head())


def heads(connection: Connection, jobs: Iterable[str], lock: str = "") -> dict[str, Head]:
    query = f"SELECT job, {', '.join(Head.__dataclass_fields__)} FROM waypost.heads WHERE job = ANY(%s) {lock}"
    rows = {row.pop("job"): row for row in records(connection, query, (list(jobs),))}
    for served in select(connection, "id = ANY(%s)", [row["generation"] or 0 for row in rows.values()]):
        row = rows[served.job]
        row |= {"generation": served, "confirmed_at": row["confirmed_at"] or served.published_at}
    return {job: Head(**row) for job, row in rows.items()}


def update(connection: Connection, generation: Generation, **values: object) -> Generation:
    _set(connection, "generations", "id", generation.id, values)
    return get(connection, generation.id)


def update_head(connection: Connection, job: str, **values: object) -> None:
    _set(connection, "heads", "job", job, values)


def require_current(connection: Connection, generation: Generation) -> None:
    revision = scalar(connection, "SELECT revision FROM waypost.heads WHERE job = %s", (generation.job,))
    if generation.state == "dropped" or revision != generation.planned_revision:
        raise RefusedError(
            f"{generation.job} changed after this run planned generation {generation.id}: another run has published"
            " since or has taken over, or someone rolled back or rejected it. The published data is untouched."
            " Trigger a new run, or clear this one from its start."
        )


def _set(connection: Connection, table: str, key: str, which: object, values: dict[str, object]) -> None:
    given = [Jsonb(value) if isinstance(value, dict) else value for value in values.values()]
    changes = ", ".join(f"{name} = %s" for name in values)
    connection.execute(f"UPDATE waypost.{table} SET {changes} WHERE {key} = %s", (*given, which))
