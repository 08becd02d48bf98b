"""What the routes share for as long as the API server runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from fastapi import HTTPException
from psycopg_pool import ConnectionPool

from waypost.config import Config
from waypost.config.file import ConfigFile
from waypost.errors import RefusedError
from waypost.lifecycle import datasets
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.datasets import check_input
from waypost.lifecycle.statistics.export import read_stats
from waypost.lifecycle.status import read_status
from waypost.orchestration.airflow_internals import copy_states
from waypost.orchestration.connections import waypost_database
from waypost.paths import Home, config_path
from waypost.registry.context import Registry
from waypost.store.database import Connection, consistent_read
from waypost.store.files import scratch_folder
from waypost.store.ownership import open_store

_CONNECTIONS = 8
_PATIENCE_SECONDS = 5


_served: list[type[Config]] = []


def use_model(model: type[Config]) -> None:
    """The application hands down the configuration's shape, which has the kinds."""
    _served[:] = [model]


def config() -> Config:
    """Raises RefusedError if the file is broken and has never been right."""
    current, problem = config_or_problem()
    return ConfigFile(_served[0], config_path()).last_good()[0] if problem else current


def config_or_problem() -> tuple[Config, str | None]:
    return ConfigFile(_served[0], config_path()).or_problem()


def dataset_named(name: str) -> Dataset:
    return any_dataset(name, with_generations=True)


def any_dataset(name: str, with_generations: bool = False) -> Dataset:
    current, problem = config_or_problem()
    try:
        return datasets.named(current, name, with_generations)
    except RefusedError as error:
        raise HTTPException(409 if problem else 404, problem or str(error)) from None


def stats() -> dict[str, Any]:
    return read_stats(Home.from_environment())


@contextmanager
def reading() -> Iterator[Connection]:
    with connect() as connection, consistent_read(connection):
        # Compiling a query takes longer than any page may.
        connection.execute("SET LOCAL jit = off; SET LOCAL work_mem = '32MB'")
        connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        yield connection


@contextmanager
def with_status() -> Iterator[tuple[Connection, dict[str, Any]]]:
    """Waypost's tables first catch up with Airflow, so that they are right even where no host runs."""
    current, problem = config_or_problem()
    with connect() as connection:
        copy_states(connection, current)
    with reading() as connection:
        yield connection, read_status(connection, current, knows_config=not problem)


@contextmanager
def connect() -> Iterator[Connection]:
    with _pool().connection(_PATIENCE_SECONDS) as connection:
        yield connection


@contextmanager
def registry() -> Iterator[Registry]:
    home = Home.from_environment()
    with scratch_folder(home) as scratch:
        yield Registry(connect, home, config(), scratch, check_input)


@cache
def _pool() -> ConnectionPool[Connection]:
    database = waypost_database()
    with database.connect() as connection:
        open_store(connection, Home.from_environment())
    pool = database.pool(_CONNECTIONS, checked=True)
    pool.open()
    return pool
