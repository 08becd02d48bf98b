"""Refuse a refresh that would fill a disk."""

import logging
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psycopg

from waypost.errors import RefusedError
from waypost.overture.settings import OvertureConfig
from waypost.paths import Home
from waypost.store.database import Connection, scalar

log = logging.getLogger(__name__)

# Measured by benchmarks/layouts.py, indexes included. docs/adr/0001-places-layout.md explains the vector's size.
DATABASE_BYTES_PER_ROW = {"search": 500, "links": 30, "embeddings": 880}
WORK_BYTES_PER_ROW = 180
# For sorting, and for rows wider than the generated ones.
MARGIN = 1.4
# Postgres recycles its log beyond about this size.
_MAX_LOG_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Need:
    work: int
    database: int

    @classmethod
    def of(cls, rows: int, feature_bytes: float, derived: Iterable[str]) -> Need:
        """`feature_bytes` is what the refresh writes for each row, on average."""
        rows = round(rows * MARGIN)
        tables = round(rows * (feature_bytes + sum(DATABASE_BYTES_PER_ROW[name] for name in derived)))
        return cls(rows * WORK_BYTES_PER_ROW, tables + min(tables, _MAX_LOG_BYTES))


def require_capacity(connection: Connection, home: Home, config: OvertureConfig, need: Need) -> None:
    def require(what: str, needed: int, available: int) -> None:
        if needed + config.reserve_bytes > available:
            raise RefusedError(
                f"Not enough {what}: {needed + config.reserve_bytes:,} bytes are needed"
                f" ({config.reserve_bytes:,} of them as `reserve_bytes`), and {max(available, 0):,} are available."
                " Make room, or choose a smaller `area`."
            )

    require(f"work space in {home.root}", need.work, shutil.disk_usage(home.work).free)
    if config.database_bytes:
        used = scalar(connection, "SELECT pg_database_size(current_database())")
        require("room in the database, by database_bytes", need.database, config.database_bytes - used)
    if folder := _data_folder(connection, home):
        shares_disk = folder.stat().st_dev == home.work.stat().st_dev
        require("space for the database", need.database + need.work * shares_disk, shutil.disk_usage(folder).free)
    elif not config.database_bytes:
        log.warning("The database's disk is not visible from here. Set database_bytes to have its room checked.")


def _data_folder(connection: Connection, home: Home) -> Path | None:
    """The server's folder, if it runs on this machine."""
    if not connection.info.host.startswith("/") and connection.info.hostaddr not in ("127.0.0.1", "::1"):
        return None
    try:
        folder = Path(scalar(connection, "SHOW data_directory"))
    except psycopg.errors.InsufficientPrivilege:
        return None
    # The private server, when started by root, knows its folder only through a descriptor.
    if folder.is_relative_to("/proc"):
        return home.root
    return folder if folder.exists() else None
