"""Users' own steps: Python functions named in the configuration."""

import logging
import pkgutil
import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waypost.errors import RefusedError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from google.transit.gtfs_realtime_pb2 import FeedMessage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScheduleFeed:
    """What a schedule pipeline's step is given. Each file is a table of text named after it, such as `stops`."""

    db: "DuckDBPyConnection"
    # The files of each slot. Read them, and do not change them.
    slots: dict[str, list[Path]]


@dataclass(frozen=True)
class RealtimeFeeds:
    """What a realtime pipeline's step is given. It changes the messages in place."""

    messages: "dict[str, FeedMessage]"
    slots: dict[str, list[Path]]


def run_steps(steps: Sequence[str], feed: ScheduleFeed | RealtimeFeeds) -> dict[str, str]:
    """Returns what each step returned, as text, for the run's report."""
    said = {}
    for step in steps:
        label = Path(step).name
        try:
            result = _function(step)(feed)
        except (Exception, SystemExit) as error:
            log.exception("The step %s failed.", label)
            raise RefusedError(f"The step {label} failed: {type(error).__name__}: {error}") from error
        if result is not None:
            said[label] = str(result)[:2000]
    return said


def _function(step: str) -> Any:
    place, _, name = step.rpartition(":")
    return _file(place, Path(place).stat().st_mtime_ns)[name] if place.endswith(".py") else pkgutil.resolve_name(step)


@lru_cache(maxsize=64)
def _file(path: str, _modified: int) -> dict[str, Any]:
    """Read again once it has been edited."""
    return runpy.run_path(path)
