"""Assets, versions and fetch records in Postgres."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from psycopg.rows import class_row
from psycopg.types.json import Jsonb

from waypost.store.blobs import Payload
from waypost.store.database import Connection, scalar

Outcome = Literal["new", "unchanged", "not_modified", "invalid", "unreachable"]


@dataclass(frozen=True)
class Version:
    id: int
    asset: str
    digest: str
    size: int
    created_at: datetime


@dataclass(frozen=True)
class Response:
    """What a server said about the bytes. A local file has only a name and a length."""

    status_code: int | None = None
    final_url: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    content_length: int | None = None
    content_disposition: str | None = None
    download_filename: str | None = None


@dataclass(frozen=True)
class Fetch:
    asset: str
    outcome: Outcome
    version: int | None
    started_at: datetime
    finished_at: datetime
    request_digest: str
    url: str
    response: Response
    error: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.version is not None


def register(connection: Connection, key: str) -> None:
    connection.execute("INSERT INTO waypost.assets (key) VALUES (%s) ON CONFLICT DO NOTHING", (key,))


def asset_keys(connection: Connection) -> list[str]:
    return [key for (key,) in connection.execute("SELECT key FROM waypost.assets ORDER BY key")]


def get_version(connection: Connection, version_id: int) -> Version:
    return _newest_versions(connection, "id = %s", version_id)[0]


def latest_version(connection: Connection, key: str) -> Version | None:
    return next(iter(_newest_versions(connection, "asset = %s", key)), None)


def _newest_versions(connection: Connection, condition: str, value: object) -> list[Version]:
    query = f"SELECT id, asset, digest, size, created_at FROM waypost.asset_versions WHERE {condition}"
    with connection.cursor(row_factory=class_row(Version)) as cursor:
        return cursor.execute(f"{query} ORDER BY id DESC LIMIT 1", (value,)).fetchall()


def add_version(connection: Connection, key: str, payload: Payload, created_at: datetime) -> int:
    query = "INSERT INTO waypost.asset_versions (asset, digest, size, created_at) VALUES (%s, %s, %s, %s) RETURNING id"
    return int(scalar(connection, query, (key, payload.digest, payload.size, created_at)))


def record_fetch(connection: Connection, fetch: Fetch) -> None:
    values = asdict(fetch) | {"response": Jsonb(asdict(fetch.response))}
    placeholders = ", ".join(f"%({name})s" for name in values)
    connection.execute(f"INSERT INTO waypost.fetches ({', '.join(values)}) VALUES ({placeholders})", values)


def last_fetch(
    connection: Connection, key: str, outcomes: tuple[Outcome, ...] | None = None, before: datetime | None = None
) -> Fetch | None:
    names = list(Fetch.__dataclass_fields__)
    row = connection.execute(
        f"SELECT {', '.join(names)} FROM waypost.fetches"
        " WHERE asset = %s AND coalesce(outcome = ANY(%s), true)"
        " AND finished_at < coalesce(%s::timestamptz, 'infinity') ORDER BY id DESC LIMIT 1",
        (key, list(outcomes) if outcomes else None, before),
    ).fetchone()
    if row is None:
        return None
    fields = dict(zip(names, row, strict=True))
    fields["response"] = Response(**fields["response"])
    return Fetch(**fields)


def last_success(connection: Connection, key: str, before: datetime | None = None) -> Fetch | None:
    return last_fetch(connection, key, ("new", "unchanged", "not_modified"), before)
