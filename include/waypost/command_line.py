"""What the kinds' commands share. It loads quickly, since every command waits for it."""

import getpass
import json
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import click

from waypost.formats.tabular.text import known_encoding

if TYPE_CHECKING:
    from waypost.config import Config
    from waypost.lifecycle.dataset import Dataset
    from waypost.paths import Home
    from waypost.registry.context import Registry
    from waypost.store.database import Connection

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DATASET = click.argument("name", metavar="DATASET")
AS_JSON = click.option("--json", "as_json", is_flag=True, help="For programs.")
AUTHOR = click.option("--author", default=getpass.getuser, metavar="NAME", help="By default, your login name.")
ENCODING = click.option(
    "--encoding", type=known_encoding, metavar="NAME", help="Of text that is not UTF-8, such as cp1252."
)
FEED = click.argument("feed", type=FILE)
FEED_PATH = click.option("--feed-path", metavar="PATH", help="The folder or inner zip, if the zip holds several feeds.")


class Site(Protocol):
    """The deployment, which a command gets with `click.pass_obj`. Opening it starts the private Postgres if need be."""

    def config(self) -> Config:
        """The last good one, or else an empty one."""

    def database(self) -> AbstractContextManager[tuple[Connection, Home]]: ...

    def registry(self) -> AbstractContextManager[Registry]: ...

    def dataset(self, name: str) -> AbstractContextManager[tuple[Connection, Home, Dataset]]: ...


def show_push(answer: dict[str, Any], as_json: bool) -> None:
    for warning in answer["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    plain = f"{answer['asset']}: {'new' if answer['new'] else 'unchanged'} (version {answer['version']})"
    click.echo(json.dumps(answer) if as_json else "\n".join([plain, *answer.get("summary", ())]))


def keep_pandas_out() -> None:
    """pyarrow loads pandas just to ask whether a value is a pandas one, which takes longer than a small feed."""

    class Finder:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, Finder())
