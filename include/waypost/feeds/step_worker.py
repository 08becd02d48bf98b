"""The process in which users' steps run, and what they are given. It takes one job after another from its socket."""

import logging
import math
import pkgutil
import runpy
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from google.transit.gtfs_realtime_pb2 import FeedMessage

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Slots = dict[str, list[Path]]


@dataclass(frozen=True)
class ScheduleFeed:
    """What a schedule pipeline's step is given. Each file is a table of text named after it, such as `stops`."""

    db: DuckDBPyConnection
    # The files of each slot. Read them, and do not change them.
    slots: Slots


@dataclass(frozen=True)
class RealtimeFeeds:
    """What a realtime pipeline's step is given. It changes the messages in place."""

    messages: dict[str, FeedMessage]
    slots: Slots


def serve(parent: Connection[Any, Any]) -> None:
    logging.basicConfig(level=logging.INFO)
    sys.path[:] = parent.recv()
    with suppress(EOFError, ConnectionError):
        while True:
            job = parent.recv()
            # In case the parent is killed while a step hangs.
            signal.alarm(math.ceil(job.pop("seconds")) + 5)
            try:
                parent.send(("done", (_on_tables if "database" in job else _on_messages)(parent, **job)))
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                parent.send(("failed", f"{type(error).__name__}: {error}"))
            signal.alarm(0)


def _on_messages(
    parent: Connection[Any, Any], steps: Sequence[str], slots: Slots, messages: dict[str, bytes]
) -> object:
    feeds = RealtimeFeeds({kind: FeedMessage.FromString(content) for kind, content in messages.items()}, slots)
    said = _run(parent, steps, feeds)
    return said, {kind: message.SerializePartialToString() for kind, message in feeds.messages.items()}


def _on_tables(parent: Connection[Any, Any], steps: Sequence[str], slots: Slots, database: Path) -> object:
    from waypost.store.duck import duck_in

    with duck_in(database.parent, database) as duck:
        return _run(parent, steps, ScheduleFeed(duck.connection, slots)), None


def _run(parent: Connection[Any, Any], steps: Sequence[str], feed: object) -> dict[str, str]:
    """Returns what each step returned, as text, for the run's report."""
    said = {}
    for step in steps:
        parent.send(("at", Path(step).name))
        place, _, name = step.rpartition(":")
        function = (
            _file(place, Path(place).stat().st_mtime_ns)[name] if place.endswith(".py") else pkgutil.resolve_name(step)
        )
        if (result := function(feed)) is not None:
            said[Path(step).name] = str(result)[:2000]
    return said


@lru_cache(maxsize=64)
def _file(path: str, _modified: int) -> dict[str, Any]:
    """Read again once it has been edited."""
    return runpy.run_path(path)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
