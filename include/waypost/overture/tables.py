"""The stored tables, their row hashes, and the views that users query."""

import logging
import time
from collections.abc import Mapping
from typing import Literal

import psycopg
from psycopg import sql

from waypost.paths import sql_file
from waypost.store.database import Connection, advisory_lock
from waypost.store.layout import Column, Layout, Table, columns_of, exists

log = logging.getLogger(__name__)

LAYOUT = Layout(
    "places",
    (
        Table("core", (), ("id", "basic_category"), spatial=("geometry",), full_text=("name",)),
        Table("detail", (), ("id",)),
    ),
    has_view_per_table=False,
)


def _columns(**by_type: str) -> list[Column]:
    return [Column(name, kind.replace("_", " ")) for kind, names in by_type.items() for name in names.split()]


# What each row hash covers, in this order. Changing it makes every row differ from the stored ones.
HASHED = {
    "core": _columns(
        text="id name basic_category operating_status", geometry="geometry", json="names categories taxonomy bbox"
    ),
    "detail": _columns(
        text="id",
        double_precision="confidence",
        integer="version",
        json="websites emails socials phones brand addresses sources extra",
    ),
}
SOURCE_COLUMNS = {column.name for columns in HASHED.values() for column in columns} - {"name", "extra"}

_VIEW_LOCK_ATTEMPTS = 20
_MAX_NAME_BYTES = 63


def hashed_text(table: str, dialect: Literal["duckdb", "postgres"]) -> str:
    """The expression that both engines turn into the same bytes."""

    def text_of(column: Column) -> str:
        if column.type == "geometry" and dialect == "duckdb":
            return f"hex({column.name})"
        if column.type == "double precision":
            # The engines print floats differently, but agree on integers.
            return f"CASE WHEN abs({column.name}) < 512 THEN floor({column.name} * 9007199254740992)::bigint::text END"
        return f"{column.name}::text"

    return f"concat_ws(chr(31), {', '.join(f'coalesce({text_of(column)}, chr(30))' for column in HASHED[table])})"


def ensure_current(connection: Connection) -> None:
    with advisory_lock(connection, "layout:places"):
        if not exists(connection, LAYOUT.view("current")):
            _define_current(connection, {})


def show_added_columns(connection: Connection, added: Mapping[str, str]) -> None:
    """Append to `places.current` the columns that it lacks. Grants and users' views survive that.

    It needs a moment without readers. Each try holds new ones up only briefly, and a later run tries again.
    """
    with advisory_lock(connection, "layout:places"):
        present = columns_of(connection, LAYOUT.view("current"))
        names = [column.name for column in present]
        new = {
            name: kind for name, kind in added.items() if name not in names and len(name.encode()) <= _MAX_NAME_BYTES
        }
        if not new:
            return
        shown = {column.name: column.type for column in present[names.index("extra") + 1 :]}
        for _ in range(_VIEW_LOCK_ATTEMPTS):
            try:
                with connection.transaction():
                    connection.execute("SET LOCAL lock_timeout = '50ms'")
                    _define_current(connection, shown | new)
                return
            except psycopg.errors.LockNotAvailable:
                time.sleep(0.1)
        log.warning("An open transaction is reading places.current, so %s are only in `extra` for now.", ", ".join(new))


def _define_current(connection: Connection, added: Mapping[str, str]) -> None:
    # Guarded, because a later release may give the column another type.
    templates = {
        "json": "extra -> {key}",
        "text": "extra ->> {key}",
        "boolean": "CASE json_typeof(extra -> {key}) WHEN 'boolean' THEN (extra ->> {key})::boolean END",
        "bigint": "CASE json_typeof(extra -> {key}) WHEN 'number' THEN (extra ->> {key})::numeric::bigint END",
        "double precision": "CASE json_typeof(extra -> {key}) WHEN 'number' THEN (extra ->> {key})::float8 END",
    }
    columns = [
        sql.SQL(f", {templates[kind]} AS {{name}}").format(key=name, name=sql.Identifier(name))
        for name, kind in added.items()
    ]
    connection.execute(sql.SQL(sql_file("places/current")).format(added=sql.Composed(columns)))
