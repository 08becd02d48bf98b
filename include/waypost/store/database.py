"""Connections to Postgres, and the locks that keep writers apart."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.abc import Params, QueryNoTemplate
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import class_row, dict_row

from waypost.errors import RefusedError
from waypost.paths import sql_file

if TYPE_CHECKING:
    from psycopg_pool import ConnectionPool

Connection = psycopg.Connection[tuple[Any, ...]]


# A server that has vanished in a failover sends no goodbye.
_DEFAULTS = {
    "fallback_application_name": "waypost",
    "connect_timeout": 30,
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "keepalives_count": 4,
}
# Not for tasks, whose COPY a busy server may leave unread for longer.
_UNANSWERED = {"tcp_user_timeout": 30_000}
_with_own_sessions: set[str] = set()


@dataclass(frozen=True)
class Database:
    """How to reach the database. Bulk loads open several connections, so this is passed instead of one."""

    conninfo: str = field(repr=False)
    # A task's own limit, so that no query outlives the task that is ended at it.
    statement_seconds: float | None = None
    # Looks `conninfo` up again, since a token expires and a standby takes over.
    renew: Callable[[], str] | None = field(default=None, repr=False, compare=False)

    def connect(self) -> Connection:
        try:
            return self._connect(self.conninfo)
        except psycopg.OperationalError:
            if self.renew is None:
                raise
            return self._connect(self.renew())

    def pool(self, size: int, checked: bool = False) -> ConnectionPool[Connection]:
        """A pool for a long-lived process, opened by entering it. If `checked`, it lends no dead connection."""
        from psycopg_pool import ConnectionPool

        def check(connection: Connection) -> None:
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.Error:
                # The others died with it, and the pool would wait longer after finding each.
                pool.drain()
                raise

        pool: ConnectionPool[Connection] = ConnectionPool(
            lambda: self._with_defaults(self.renew() if self.renew else self.conninfo),
            kwargs={"autocommit": True},
            configure=_configure,
            min_size=min(4, size),
            max_size=size,
            open=False,
            check=check if checked else None,
            # Its pauses between tries grow to minutes. Once it has given up, the next request tries at once.
            reconnect_timeout=2,
        )
        return pool

    def _with_defaults(self, conninfo: str) -> str:
        defaults: dict[str, Any] = _DEFAULTS | ({} if self.statement_seconds else _UNANSWERED)
        return make_conninfo("", **defaults | conninfo_to_dict(conninfo))

    def _connect(self, conninfo: str) -> Connection:
        connection = psycopg.connect(self._with_defaults(conninfo), autocommit=True)
        if self.conninfo not in _with_own_sessions:
            _require_own_session(connection, self._with_defaults(conninfo))
            _with_own_sessions.add(self.conninfo)
        _configure(connection)
        if self.statement_seconds:
            connection.execute(f"SET statement_timeout = {round(1000 * self.statement_seconds)}")
        return connection


def _require_own_session(connection: Connection, conninfo: str) -> None:
    """Behind a pooler, two clients that keep their sessions never share a server process, nor change theirs."""

    def process_of(client: Connection) -> object:
        return client.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0]

    if process_of(connection) == connection.info.backend_pid:
        return
    with psycopg.connect(conninfo, autocommit=True) as other:
        rounds = [[process_of(client) for client in (connection, connection, other)] for _ in range(4)]
    ours, theirs = {process for one in rounds for process in one[:2]}, {one[2] for one in rounds}
    if len(ours) > 1 or len(theirs) > 1 or ours == theirs:
        connection.close()
        raise RefusedError(
            "The database is behind a pooler in transaction mode, such as PgBouncer, where Waypost's locks and LISTEN"
            " do not work. Connect to PostgreSQL itself, or set pool_mode = session."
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


def rows_as[Row](
    kind: type[Row], connection: Connection, query: QueryNoTemplate, params: Params | None = None
) -> list[Row]:
    """Each row as an instance of a class that takes the query's columns."""
    with connection.cursor(row_factory=class_row(kind)) as cursor:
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
