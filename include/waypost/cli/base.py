"""The command group, and what its commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from waypost import kinds
from waypost.errors import RefusedError
from waypost.paths import Home

if TYPE_CHECKING:
    from waypost.config import Config
    from waypost.deploy.deployment import Deployment
    from waypost.lifecycle.dataset import Dataset
    from waypost.registry.context import Registry
    from waypost.store.database import Connection

PASSES_ON = {"ignore_unknown_options": True}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="waypost")
def waypost() -> None:
    """Keep a PostGIS database of transit stops, feeds and places current from open data.

    WAYPOST_CONFIG names the configuration (./waypost.toml), and WAYPOST_HOME the folder for all state (./.waypost).
    """


@contextmanager
def opened_deployment() -> Iterator[Deployment]:
    import psycopg

    from waypost.deploy.deployment import Deployment

    try:
        with Deployment.from_environment().opened() as deployment:
            yield deployment
    except psycopg.OperationalError as error:
        raise RefusedError(f"The database is not reachable. Check that it runs, and its connection: {error}") from None


class LocalSite:
    """The `Site` that the environment names."""

    def config(self) -> Config:
        return kinds.config_file().or_problem()[0]

    @contextmanager
    def database(self) -> Iterator[tuple[Connection, Home]]:
        from waypost.store.migrations import migrate

        with opened_deployment() as deployment, deployment.database().connect() as connection:
            migrate(connection)
            yield connection, deployment.home

    @contextmanager
    def store(self, adopt: bool = False) -> Iterator[tuple[Connection, Home]]:
        """The database, if the blobs belong to it."""
        from waypost.store.ownership import open_store

        # For its time zone.
        self.config()
        with opened_deployment() as deployment, deployment.database().connect() as connection:
            open_store(connection, deployment.home, adopt)
            yield connection, deployment.home

    @contextmanager
    def registry(self) -> Iterator[Registry]:
        from waypost.lifecycle.datasets import check_input
        from waypost.registry.context import registry_on

        config = kinds.config_file().load()
        with self.store() as (connection, home), registry_on(connection, home, config, check_input) as registry:
            yield registry

    @contextmanager
    def dataset(self, name: str) -> Iterator[tuple[Connection, Home, Dataset]]:
        from waypost.lifecycle import datasets

        config, problem = kinds.config_file().or_problem()
        try:
            dataset = datasets.named(config, name)
        except RefusedError as error:
            raise RefusedError(problem or error) from None
        with self.store() as (connection, home):
            yield connection, home, dataset


SITE = LocalSite()
