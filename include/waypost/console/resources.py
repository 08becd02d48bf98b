"""What the routes share for as long as the API server runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from psycopg_pool import ConnectionPool

from waypost.config import Config, load_config_if_any
from waypost.errors import RefusedError
from waypost.orchestration.connections import waypost_database
from waypost.paths import Home, config_path
from waypost.registry.context import Registry
from waypost.stats.export import read_stats
from waypost.store.database import Connection, snapshot
from waypost.store.files import scratch_folder
from waypost.store.ownership import open_store

_CONNECTIONS = 8
_PATIENCE_SECONDS = 5


def config() -> Config:
    return load_config_if_any(config_path())


def config_or_problem() -> tuple[Config, str | None]:
    """What is published stays worth seeing while someone has broken the configuration."""
    try:
        return config(), None
    except RefusedError as error:
        return Config(), str(error)


def stats() -> dict[str, Any]:
    return read_stats(Home.from_environment())


@contextmanager
def reading() -> Iterator[Connection]:
    with connect() as connection, snapshot(connection):
        # Compiling a query takes longer than any page may.
        connection.execute("SET LOCAL jit = off; SET LOCAL work_mem = '32MB'")
        connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        yield connection


@contextmanager
def connect() -> Iterator[Connection]:
    with _pool().connection(_PATIENCE_SECONDS) as connection:
        yield connection


@contextmanager
def registry() -> Iterator[Registry]:
    home = Home.from_environment()
    with scratch_folder(home) as scratch:
        yield Registry(connect, home, config(), scratch)


@cache
def _pool() -> ConnectionPool[Connection]:
    database = waypost_database()
    with database.connect() as connection:
        open_store(connection, Home.from_environment())
    pool = database.pool(_CONNECTIONS, checked=True)
    pool.open()
    return pool
