"""The kinds of dataset. The ways in loop over this list, and hand it down to the rest within the configuration.

A kind is `dags/<name>.py`, `sql/<name>/`, its line here, and a package with these modules:

| `dataset`  | `KINDS`, its subclasses of `Dataset`. Each names the `Config` subclass that has its settings. |
| `commands` | Optional: `COMMANDS`, for `waypost` |
| `pages`    | Optional: `router`, and `public` for routes that check the login themselves. Its files are |
|            | in the package's `templates/` and `static/`. |
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from waypost.paths import config_path

if TYPE_CHECKING:
    from waypost.config import Config
    from waypost.config.file import ConfigFile

# A kind comes after those whose outputs it may read.
PACKAGES = (
    "stops",
    "places",
    "overture",
    "feeds",
    "matches",
    "timetables",
    "archives",
)


def modules(name: str) -> list[ModuleType]:
    """The module of this name, from each package that has one."""
    paths = (f"waypost.{package}.{name}" for package in PACKAGES)
    return [import_module(path) for path in paths if find_spec(path)]


@cache
def config_model() -> type[Config]:
    from waypost.config import model_of
    from waypost.lifecycle.datasets import Housekeeping

    return model_of([*(kind for module in modules("dataset") for kind in module.KINDS), Housekeeping])


def config_file(path: Path | None = None) -> ConfigFile:
    from waypost.config.file import ConfigFile

    return ConfigFile(config_model(), path or config_path())
