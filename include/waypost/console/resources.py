"""What the routes share for as long as the API server runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from psycopg_pool import ConnectionPool

from waypost.config import Config, load_config_if_any
from waypost.orchestration.connections import waypost_database
from waypost.paths import Home, config_path
from waypost.registry.context import Registry
from waypost.store.database import Connection
from waypost.store.files import scratch_folder
from waypost.store.migrations import migrate

_CONNECTIONS = 8


def config() -> Config:
    return load_config_if_any(config_path())


@contextmanager
def connect() -> Iterator[Connection]:
    with _pool().connection() as connection:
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
        migrate(connection)
    pool = database.pool(_CONNECTIONS, checked=True)
    pool.open()
    return pool
