"""What datasets and assets have stored before they left the configuration, and deleting it."""

from dataclasses import dataclass, field

import psycopg
from psycopg import sql

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.lifecycle import actions, generations
from waypost.lifecycle.actions import Actor
from waypost.lifecycle.dataset import Dataset, Document
from waypost.lifecycle.statistics.export import export_stats
from waypost.paths import Home, sql_file
from waypost.store.artifacts import Artifacts
from waypost.store.bucket import delete_shared_file
from waypost.store.database import Connection, scalar
from waypost.words import counted

_READER_WAIT = "5s"


@dataclass
class Leftover:
    name: str
    # None for an asset.
    dataset: Dataset | None
    schemas: list[str]
    bytes: int
    assets: list[str] = field(default_factory=list)

    def described(self) -> Document:
        kind = "dataset" if self.dataset else "asset"
        return {"kind": kind, "schemas": self.schemas, "assets": self.assets, "bytes": self.bytes}


def find(connection: Connection, config: Config) -> list[Leftover]:
    """A dataset's outputs count as part of it."""
    configured = {
        "datasets": [name for name, one in config.datasets.items() if not one.unconfigured_because],
        "assets": [*config.wiring.assets, *(one.formerly for one in config.assets.values() if one.formerly)],
    }
    found: list[Leftover] = []
    writers: dict[str, Leftover] = {}
    for name, is_dataset, schemas, size in connection.execute(sql_file("lifecycle/leftovers"), configured):
        if is_dataset and (dataset := _as_it_was(config, name)):
            found.append(Leftover(name, dataset, schemas, size))
            writers |= dict.fromkeys(dataset.written_assets, found[-1])
        elif name in writers:
            writers[name].assets.append(name)
            writers[name].bytes += size
        elif not is_dataset:
            found.append(Leftover(name, None, [], size, [name]))
    return found


def drop(connection: Connection, home: Home, config: Config, name: str, by: Actor, is_sure: bool) -> str:
    """Unless `is_sure`, it refuses by saying what it would delete. Blobs go after their grace period."""
    try:
        with connection.transaction():
            connection.execute("SELECT set_config('lock_timeout', %s, true)", (_READER_WAIT,))
            leftover = _named(connection, config, name)
            _require_unused(connection, leftover)
            what = _contents(connection, leftover)
            if not is_sure:
                raise RefusedError(f"This deletes {what}, for good. If you are sure, add --yes.")
            _delete(connection, leftover)
            actions.record(connection, name, "drop", None, by, said := f"Dropped {name}: {what}.")
    except psycopg.errors.LockNotAvailable:
        raise RefusedError(f"An open transaction is using {name}, so nothing was dropped. Try again later.") from None
    if leftover.dataset:
        Artifacts(home, name).prune((), older_than_seconds=-1)
        for file in leftover.dataset.shared_files:
            delete_shared_file(home, file)
        export_stats(connection, home, config)
    return f"{said} Housekeeping frees their files after its grace period." if leftover.assets else said


def _as_it_was(config: Config, name: str) -> Dataset | None:
    made = (kind(name, config) for kind in config.kinds if kind.prefix and name.startswith(kind.prefix))
    return config.datasets.get(name) or next(made, None)


def _named(connection: Connection, config: Config, name: str) -> Leftover:
    found = find(connection, config)
    if leftover := next((one for one in found if one.name == name), None):
        return leftover
    if name in config.wiring.assets or (name in config.datasets and not config.datasets[name].unconfigured_because):
        raise RefusedError(f"{name} is still configured. Remove it from waypost.toml first.")
    names = ", ".join(one.name for one in found) or "none"
    raise RefusedError(f"Nothing of {name} is left over. Those that can be dropped are: {names}.")


def _require_unused(connection: Connection, leftover: Leftover) -> None:
    name, dataset = leftover.name, leftover.dataset
    theirs = [one for (one,) in connection.execute(sql_file("lifecycle/dependents"), {"schemas": leftover.schemas})]
    for member, kind, identity in connection.execute(sql_file("lifecycle/schema_members"), (name,)) if dataset else ():
        if dataset and not dataset.owns(member):
            theirs.append(f"{kind} {identity}")
    if theirs:
        raise RefusedError(f"{name} is not dropped, since these of yours would go with it: {', '.join(theirs)}.")
    reads = "jsonb_path_query_array(plan || record, '$.sources.**.asset') ?| %s"
    if readers := generations.select(
        connection, f"state <> 'dropped' AND job <> %s AND {reads}", name, leftover.assets
    ):
        jobs = ", ".join(sorted({one.job for one in readers}))
        raise RefusedError(f"{name} is not dropped, since {jobs} keeps a generation that was built from it.")


def _contents(connection: Connection, leftover: Leftover) -> str:
    versions = scalar(
        connection, "SELECT count(*) FROM waypost.asset_versions WHERE asset = ANY(%s)", (leftover.assets,)
    )
    decisions = scalar(connection, "SELECT count(*) FROM waypost.decisions WHERE dataset = %s", (leftover.name,))
    messages = scalar(
        connection, "SELECT sum(messages) FROM waypost.archive_chunks WHERE dataset = %s", (leftover.name,)
    )
    parts = [
        leftover.schemas and f"the schemas {' and '.join(leftover.schemas)}",
        leftover.assets and f"{counted(versions, 'version')} of {' and '.join(leftover.assets)}",
        messages and counted(messages, "archived message"),
        decisions and counted(decisions, "decision"),
        leftover.dataset and "its history",
    ]
    return f"{', '.join(map(str, filter(None, parts)))} ({leftover.bytes:,} bytes)"


def _delete(connection: Connection, leftover: Leftover) -> None:
    for schema in leftover.schemas:
        connection.execute(sql.SQL("DROP SCHEMA {} CASCADE").format(sql.Identifier(schema)))
    if dataset := leftover.dataset:
        names = {"name": dataset.name, "dag_id": dataset.dag_id, "window": dataset.window}
        connection.execute(sql_file("lifecycle/forget_dataset"), names)
    connection.execute(sql_file("lifecycle/forget_assets"), {"keys": leftover.assets})
