"""The `waypost` command. Each command imports what it needs, so that the quick ones start quickly."""

import signal
import sys

from waypost.cli import assets, changes, data, datasets, feeds, init, matching, running
from waypost.cli.base import waypost
from waypost.errors import WaypostError

__all__ = ["assets", "changes", "data", "datasets", "feeds", "init", "main", "matching", "running"]

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _unwind(*_: object) -> None:
    """Unwinding, rather than dying, is what stops the children and Postgres. A second signal must not cut it short."""
    for ending in _ENDING_SIGNALS:
        signal.signal(ending, lambda *_: None)
    raise KeyboardInterrupt


def main() -> None:
    for ending in _ENDING_SIGNALS:
        under_nohup = ending == signal.SIGHUP and signal.getsignal(ending) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(ending, _unwind)
    try:
        waypost()
    except (WaypostError, OSError) as error:
        sys.exit(f"Error: {error}")
