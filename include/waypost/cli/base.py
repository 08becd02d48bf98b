"""The command group, and what its commands share."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from waypost.errors import RefusedError
from waypost.paths import config_path
from waypost.tabular.text import known_encoding

if TYPE_CHECKING:
    from waypost.local.deployment import Deployment

PASSES_ON = {"ignore_unknown_options": True}
AS_JSON = click.option("--json", "as_json", is_flag=True, help="For programs.")
AUTHOR = click.option("--author", default=getpass.getuser, metavar="NAME", help="By default, your login name.")
ENCODING = click.option(
    "--encoding", type=known_encoding, metavar="NAME", help="Of text that is not UTF-8, such as cp1252."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="waypost")
def waypost() -> None:
    """Keep a PostGIS database of transit stops, feeds and places current from open data.

    WAYPOST_CONFIG names the configuration (./waypost.toml), and WAYPOST_HOME the folder for all state (./.waypost).
    """


def follow_configured_zone() -> None:
    """For a command that shows or takes times, but may need nothing else of the configuration."""
    from waypost.config.last_good import config_or_problem

    config_or_problem(config_path())


@contextmanager
def opened_deployment() -> Iterator["Deployment"]:
    import psycopg

    from waypost.local.deployment import Deployment

    try:
        with Deployment.from_environment().opened() as deployment:
            yield deployment
    except psycopg.OperationalError as error:
        raise RefusedError(f"The database is not reachable. Check that it runs, and its connection: {error}") from None


def keep_pandas_out() -> None:
    """pyarrow loads pandas just to ask whether a value is a pandas one, which takes longer than a small feed."""

    class Finder:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, Finder())
