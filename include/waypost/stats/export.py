"""`stats.json` and its PDF: rebuilt whole from the database, so deleting them loses nothing."""

import json
from contextlib import AbstractContextManager, suppress
from typing import Any

from waypost import clock
from waypost.paths import Home
from waypost.stats import history
from waypost.store.bucket import read_shared_file, write_shared_file
from waypost.store.database import Connection, advisory_lock
from waypost.store.files import as_json


def exporting(connection: Connection) -> AbstractContextManager[None]:
    """Held from reading the head to writing a file, so that a slow run cannot write over a newer one's."""
    return advisory_lock(connection, "export")


def export_stats(connection: Connection, home: Home) -> None:
    with exporting(connection):
        now = clock.iso(clock.now())
        write_stats(home, {"generated_at": now} | history.published_document(connection) | {"stats_computed_at": now})


def write_stats(home: Home, document: dict[str, Any]) -> None:
    # `waypost status` reaches this module, and should not wait for reportlab.
    from waypost.stats.pdf import render_pdf

    write_shared_file(home, "data/stats.json", as_json(document))
    write_shared_file(home, "data/stats_summary.pdf", render_pdf(document))


def read_stats(home: Home) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    with suppress(ValueError):
        if isinstance(document := json.loads(read_shared_file(home, "data/stats.json") or b""), dict):
            return document
    return {}
