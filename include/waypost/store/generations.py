"""Generations: the one way to publish. Plan from the head, stage tables, attach them, move the head."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from psycopg import sql
from psycopg.rows import class_row
from psycopg.types.json import Jsonb

from waypost.errors import RefusedError
from waypost.store.database import Connection, advisory_lock, scalar
from waypost.store.layout import POINTER, Layout, exists
from waypost.store.sql_files import sql_file

LOCK_TIMEOUT = "30s"
_PLANNING_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Generation:
    id: int
    job: str
    run_id: str
    state: Literal["building", "published", "rolled_back", "dropped"]
    predecessor: int | None
    planned_revision: int
    record: dict[str, Any]
    published_at: datetime | None


@dataclass(frozen=True)
class Head:
    """What is published. The revision counts every move, so a rollback also outdates earlier plans."""

    generation: Generation | None
    revision: int


def generations_of(connection: Connection, job: str) -> list[Generation]:
    """Those that still hold tables, or may come to."""
    return _select(connection, "job = %s AND state <> 'dropped'", job)


def rolled_back(connection: Connection, job: str) -> list[Generation]:
    return _select(connection, "job = %s AND rolled_back_at IS NOT NULL", job)


def recently_published(connection: Connection, job: str, count: int) -> list[Generation]:
    return _select(connection, f"job = %s AND published_at IS NOT NULL ORDER BY id DESC LIMIT {count:d}", job)


def rollback_target(connection: Connection, current: Generation) -> Generation | None:
    target = get(connection, current.predecessor) if current.predecessor else None
    return target if target and target.state == "published" else None


def get(
    connection: Connection, generation_id: int, lock: Literal["", "FOR SHARE", "FOR NO KEY UPDATE"] = ""
) -> Generation:
    return _select(connection, f"id = %s {lock}", generation_id)[0]


def head(connection: Connection, job: str, lock: bool = False) -> Head:
    query = "SELECT generation, revision FROM waypost.heads WHERE job = %s" + (" FOR UPDATE" if lock else "")
    generation_id, revision = connection.execute(query, (job,)).fetchone() or (None, 0)
    return Head(get(connection, generation_id) if generation_id else None, revision)


def begin(connection: Connection, job: str, planned_from: Head, run_id: str, record: dict[str, Any]) -> Generation:
    predecessor = planned_from.generation.id if planned_from.generation else None
    connection.execute("INSERT INTO waypost.heads (job) VALUES (%s) ON CONFLICT DO NOTHING", (job,))
    generation_id = scalar(
        connection,
        "INSERT INTO waypost.generations (job, run_id, predecessor, planned_revision, record)"
        " VALUES (%s, %s, %s, %s, %s) RETURNING id",
        (job, run_id, predecessor, planned_from.revision, Jsonb(record)),
    )
    return get(connection, generation_id)


def update_record(connection: Connection, generation: Generation, record: dict[str, Any]) -> None:
    connection.execute(
        "UPDATE waypost.generations SET record = %s WHERE id = %s AND state = 'building'",
        (Jsonb(record), generation.id),
    )


def stored_in(connection: Connection, generation_id: int) -> dict[str, int]:
    """The tables that a generation has so far, each with the generation whose partition holds its rows."""
    query = "SELECT name, stored_in FROM waypost.generation_tables WHERE generation = %s"
    return dict(connection.execute(query, (generation_id,)).fetchall())


def missing_tables(connection: Connection, layout: Layout, generation_id: int) -> list[str]:
    holders = stored_in(connection, generation_id)
    return [
        table.name
        for table in layout.tables
        if not (
            exists(connection, layout.partition(table.name, holders[table.name]))
            if table.name in holders
            else table.optional
        )
    ]


def add_table(connection: Connection, generation_id: int, name: str, rows: int) -> None:
    query = "INSERT INTO waypost.generation_tables VALUES (%s, %s, %s, %s)"
    connection.execute(query, (generation_id, name, generation_id, rows))


def set_row_count(connection: Connection, generation_id: int, name: str, rows: int) -> None:
    query = "UPDATE waypost.generation_tables SET row_count = %s WHERE generation = %s AND name = %s"
    connection.execute(query, (rows, generation_id, name))


def reuse(connection: Connection, generation: Generation, names: Iterable[str]) -> None:
    """Point these tables at the predecessor's partitions. No row is read or written."""
    params = {"generation": generation.id, "predecessor": generation.predecessor, "names": list(names)}
    connection.execute(sql_file("store/reuse_tables"), params)


def require_current(connection: Connection, generation: Generation) -> None:
    if generation.state == "dropped" or head(connection, generation.job).revision != generation.planned_revision:
        raise RefusedError(
            f"The published {generation.job} changed after this run planned generation {generation.id}, so it may "
            "not publish. The published data is untouched. Trigger a new run, or clear this one from its start."
        )


def publish(connection: Connection, layout: Layout, generation_id: int, label: str | None = None) -> Generation:
    """Make a fully staged generation the one that readers see. Calling it again changes nothing."""
    with advisory_lock(connection, f"partitions:{layout.job}"):
        generation = get(connection, generation_id)
        if generation.published_at:
            return generation
        require_current(connection, generation)
        _attach(connection, layout, generation, label)
        _let_planning_finish(connection, layout)
        with connection.transaction():
            head(connection, layout.job, lock=True)
            require_current(connection, get(connection, generation_id, "FOR NO KEY UPDATE"))
            _move_head(connection, layout, generation.id)
            connection.execute(
                "UPDATE waypost.generations SET state = 'published', published_at = clock_timestamp() WHERE id = %s",
                (generation.id,),
            )
    return get(connection, generation_id)


def rollback(connection: Connection, layout: Layout, only_from: int | None = None) -> Generation:
    """Move the head back to its predecessor, and return that. `only_from` is the head that the caller saw."""
    with connection.transaction():
        current = head(connection, layout.job, lock=True).generation
        if current is None:
            raise RefusedError(f"No {layout.job} are published, so there is nothing to roll back.")
        if only_from not in (None, current.id):
            raise RefusedError(f"Generation {only_from} of {layout.job} is no longer the published one.")
        if (target := rollback_target(connection, current)) is None:
            raise RefusedError(f"Generation {current.id} of {layout.job} has no kept predecessor to roll back to.")
        if missing := missing_tables(connection, layout, target.id):
            raise RefusedError(f"The predecessor, generation {target.id}, has lost {', '.join(missing)}.")
        _move_head(connection, layout, target.id)
        connection.execute(
            "UPDATE waypost.generations SET state = 'rolled_back', rolled_back_at = now() WHERE id = %s", (current.id,)
        )
    return target


def take_predecessors_place(connection: Connection, generation: Generation) -> None:
    """For a published generation that only amends the one before: a rollback then undoes both."""
    connection.execute(
        "UPDATE waypost.generations AS later SET predecessor = amended.predecessor FROM waypost.generations AS amended"
        " WHERE later.id = %s AND amended.id = later.predecessor AND amended.id = %s"
        " AND amended.predecessor IS NOT NULL",
        (generation.id, generation.record["amends"]),
    )


def _select(connection: Connection, condition: str, value: object) -> list[Generation]:
    columns = ", ".join(Generation.__dataclass_fields__)
    with connection.cursor(row_factory=class_row(Generation)) as cursor:
        return cursor.execute(f"SELECT {columns} FROM waypost.generations WHERE {condition}", (value,)).fetchall()


def _attach(connection: Connection, layout: Layout, generation: Generation, label: str | None) -> None:
    pointer = layout.partition(POINTER, generation.id)
    tables = stored_in(connection, generation.id)
    if missing := missing_tables(connection, layout, generation.id):
        raise RefusedError(f"Generation {generation.id} lacks {', '.join(missing)}. Clear the run from its start.")
    if exists(connection, pointer):
        return
    with connection.transaction():
        connection.execute("SELECT set_config('lock_timeout', %s, true)", (LOCK_TIMEOUT,))
        connection.execute(sql.SQL("CREATE TABLE {} (LIKE {})").format(pointer, layout.parent(POINTER)))
        connection.execute(
            sql.SQL("INSERT INTO {} VALUES (%s, false, %s, %s)").format(pointer), (generation.id, Jsonb(tables), label)
        )
        connection.execute(sql.SQL("ANALYZE {}").format(pointer))
        for name in [*(name for name, holder in tables.items() if holder == generation.id), POINTER]:
            connection.execute(
                sql.SQL("ALTER TABLE {} ATTACH PARTITION {} FOR VALUES IN ({})").format(
                    layout.parent(name), layout.partition(name, generation.id), generation.id
                )
            )


def _let_planning_finish(connection: Connection, layout: Layout) -> None:
    """A query planned across the attach knows the new partitions of some tables only, so it must not see them served.

    Its snapshot is taken right after planning, which is why a short wait is enough even if it then runs for hours.
    """
    readers = "SELECT virtualtransaction FROM pg_locks WHERE relation = %s::regclass AND pid <> pg_backend_pid()"
    pointer = (layout.parent(POINTER).as_string(),)
    waiting = set(connection.execute(readers, pointer))
    deadline = time.monotonic() + _PLANNING_GRACE_SECONDS
    while waiting and time.monotonic() < deadline:
        time.sleep(0.01)
        waiting &= set(connection.execute(readers, pointer))


def _move_head(connection: Connection, layout: Layout, target: int) -> None:
    params = {"job": layout.job, "target": target}
    connection.execute(sql_file("store/move_head"), params)
    connection.execute(
        sql.SQL(
            "UPDATE {} SET serving = (generation = %(target)s)"
            " WHERE generation = %(target)s OR (serving AND generation > %(target)s)"
        ).format(layout.parent(POINTER)),
        params,
    )
