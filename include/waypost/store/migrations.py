"""Versioned migrations: each file of `sql/migrations` runs once, in order, in its own transaction."""

import logging

import psycopg

from waypost.errors import RefusedError
from waypost.paths import SQL_ROOT, sql_file
from waypost.store.database import Connection, advisory_lock, scalar

log = logging.getLogger(__name__)


def migrate(connection: Connection) -> list[str]:
    """Bring the database up to date and return the names of the migrations applied."""
    if not _pending(connection):
        return []
    with advisory_lock(connection, "migrations"):
        pending = _pending(connection)
        for name in pending:
            try:
                with connection.transaction():
                    connection.execute(sql_file(f"migrations/{name}"))
                    connection.execute("INSERT INTO waypost.migrations (name) VALUES (%s)", (name,))
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.FeatureNotSupported) as error:
                raise RefusedError(
                    f"Migration {name} failed: {error.diag.message_primary}. The database needs the PostGIS "
                    "extension (CREATE EXTENSION postgis, as a superuser) and a role that may create schemas."
                ) from None
            log.info("Applied migration %s", name)
    return pending


def is_initialised(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT count(*) FROM pg_tables WHERE schemaname = 'waypost'"))


def _pending(connection: Connection) -> list[str]:
    known = sorted(path.stem for path in (SQL_ROOT / "migrations").glob("*.sql"))
    if not is_initialised(connection):
        return known
    applied = {name for (name,) in connection.execute("SELECT name FROM waypost.migrations")}
    if unknown := sorted(applied - set(known)):
        raise RefusedError(f"A newer Waypost wrote this database (migration {unknown[0]}). Upgrade Waypost.")
    return [name for name in known if name not in applied]
