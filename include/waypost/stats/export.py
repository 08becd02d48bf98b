"""`stats.json`: rebuilt whole from the database, so deleting it loses nothing and no old key survives."""

from contextlib import AbstractContextManager
from typing import Any

from waypost import clock
from waypost.paths import Home
from waypost.stats import history
from waypost.store.database import Connection, advisory_lock
from waypost.store.files import write_json


def exporting(connection: Connection) -> AbstractContextManager[None]:
    """Held from reading the head to writing a file, so that a slow run cannot write over a newer one's."""
    return advisory_lock(connection, "export")


def export_stats(connection: Connection, home: Home) -> None:
    with exporting(connection):
        exported_at = clock.iso(clock.now())
        document: dict[str, Any] = {"generated_at": exported_at}
        for blocks in history.published_documents(connection):
            document |= blocks
        write_json(home, home.data / "stats.json", document | {"stats_computed_at": exported_at})
