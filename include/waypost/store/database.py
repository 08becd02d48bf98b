"""Connections to Postgres, and the locks that keep writers apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.abc import Params, QueryNoTemplate
from psycopg.conninfo import make_conninfo

Connection = psycopg.Connection[tuple[Any, ...]]


@dataclass(frozen=True)
class Database:
    """How to reach the database. Bulk loads open several connections, so this is passed instead of one."""

    conninfo: str = field(repr=False)

    @classmethod
    def behind(cls, connection: psycopg.Connection[Any]) -> "Database":
        return cls(make_conninfo(connection.info.dsn, password=connection.info.password or None))

    def connect(self) -> Connection:
        connection = psycopg.connect(self.conninfo, autocommit=True, fallback_application_name="waypost")
        # Compare-and-swap needs to see the latest commit, whatever the server's default.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return connection


def scalar(connection: Connection, query: QueryNoTemplate, params: Params | None = None) -> Any:
    """The first value of the first row, or None without a row."""
    row = connection.execute(query, params).fetchone()
    return row[0] if row else None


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
