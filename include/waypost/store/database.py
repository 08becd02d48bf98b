"""Connections to Postgres, and the locks that keep writers apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.abc import Params, QueryNoTemplate
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row

from waypost.paths import sql_file

if TYPE_CHECKING:
    from psycopg_pool import ConnectionPool

Connection = psycopg.Connection[tuple[Any, ...]]


@dataclass(frozen=True)
class Database:
    """How to reach the database. Bulk loads open several connections, so this is passed instead of one."""

    conninfo: str = field(repr=False)
    # A task's own limit, so that no query outlives the task that is ended at it.
    statement_seconds: float | None = None

    @classmethod
    def behind(cls, connection: psycopg.Connection[Any]) -> "Database":
        return cls(make_conninfo(connection.info.dsn, password=connection.info.password or None))

    def connect(self) -> Connection:
        connection = psycopg.connect(self.conninfo, autocommit=True, fallback_application_name="waypost")
        _configure(connection)
        if self.statement_seconds:
            connection.execute(f"SET statement_timeout = {round(1000 * self.statement_seconds)}")
        return connection

    def pool(self, size: int, checked: bool = False) -> "ConnectionPool[Connection]":
        """For a long-lived process. Enter it to open it. If `checked`, it lends no connection that has died."""
        from psycopg_pool import ConnectionPool

        settings = {"autocommit": True, "fallback_application_name": "waypost"}
        return ConnectionPool(
            self.conninfo,
            kwargs=settings,
            configure=_configure,
            min_size=min(4, size),
            max_size=size,
            open=False,
            check=ConnectionPool.check_connection if checked else None,
        )


def _configure(connection: Connection) -> None:
    # Compare-and-swap needs to see the latest commit, whatever the server's default.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED


def scalar(connection: Connection, query: QueryNoTemplate, params: Params | None = None) -> Any:
    """The first value of the first row, or None without a row."""
    row = connection.execute(query, params).fetchone()
    return row[0] if row else None


@contextmanager
def consistent_read(connection: Connection) -> Iterator[None]:
    """All queries of the block see the same generations."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def records(connection: Connection, query: QueryNoTemplate, params: Params | None = None) -> list[dict[str, Any]]:
    with connection.cursor(row_factory=dict_row) as cursor:
        return cursor.execute(query, params).fetchall()


def lock_until_commit(connection: Connection, name: str, shared: bool = False) -> None:
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    connection.execute(f"SELECT {function}(hashtextextended(%s, 0))", (f"waypost:{name}",))


def try_lock_until_closed(connection: Connection, name: str) -> bool:
    return bool(scalar(connection, "SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", (f"waypost:{name}",)))


def is_locked(connection: Connection, name: str) -> bool:
    return bool(scalar(connection, sql_file("store/is_locked"), (f"waypost:{name}",)))


@contextmanager
def advisory_lock(connection: Connection, name: str) -> Iterator[None]:
    """Exclusive across machines. Postgres releases it when a killed holder's connection closes."""
    key = (f"waypost:{name}",)
    connection.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", key)
    try:
        yield
    finally:
        if not connection.closed:
            connection.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", key)
