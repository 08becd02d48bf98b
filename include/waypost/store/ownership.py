"""A blob store belongs to one database. Any other would take its blobs for garbage."""

import json
import secrets

from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.store.blobs import Blobs
from waypost.store.database import Connection, advisory_lock, scalar
from waypost.store.migrations import is_initialised, migrate


def open_store(connection: Connection, home: Home, adopt: bool = False) -> None:
    """Migrate the database, and tie it to the blobs. One that is refused stays untouched, ready for a restore."""
    blobs = Blobs(home)
    if _token(connection) != _owner(blobs).get("token", ""):
        with advisory_lock(connection, "blob store"):
            _claim(connection, blobs, adopt)
    migrate(connection)


def _claim(connection: Connection, blobs: Blobs, adopt: bool) -> None:
    token, owner = _token(connection), _owner(blobs)
    if token == owner.get("token", ""):
        return
    name = f"{connection.info.dbname} on {connection.info.host}"
    # Without a token on both sides, as in an earlier release's home or dump, the blobs themselves tell.
    is_ours = not (token and owner) and _names_its_blobs(connection, blobs)
    if not (adopt or is_ours or blobs.is_empty()):
        raise RefusedError(
            f"The blobs in {blobs.location} belong to another database ({owner.get('database', 'name unknown')})"
            f" than this one ({name}). Set AIRFLOW_CONN_WAYPOST_DB to that database, or restore its dump first."
            " If it is gone for good, run `waypost adopt-blobs`."
        )
    migrate(connection)
    token = token or (is_ours and owner.get("token")) or secrets.token_hex(16)
    connection.execute("INSERT INTO waypost.blob_store (token) VALUES (%s) ON CONFLICT DO NOTHING", (token,))
    blobs.write_owner(json.dumps({"token": token, "database": name}).encode())


def _token(connection: Connection) -> str | None:
    has_table = scalar(connection, "SELECT to_regclass('waypost.blob_store')")
    return scalar(connection, "SELECT token FROM waypost.blob_store") if has_table else None


def _owner(blobs: Blobs) -> dict[str, str]:
    try:
        return dict(json.loads(blobs.read_owner() or b"{}"))
    except ValueError, TypeError:
        return {}


def _names_its_blobs(connection: Connection, blobs: Blobs) -> bool:
    latest = "SELECT DISTINCT ON (asset) digest FROM waypost.asset_versions ORDER BY asset, id DESC LIMIT 50"
    held = [blobs.has(digest) for (digest,) in connection.execute(latest)] if is_initialised(connection) else []
    return 2 * sum(held) > len(held)
