"""Keep storage flat: drop old generations, and the closed rows and local files that only they needed."""

from collections.abc import Iterable

from psycopg import sql

from waypost.paths import Home
from waypost.places import changelog, held
from waypost.places.contract import Contract
from waypost.places.derived import osm_features, profiles
from waypost.places.tables import HASHED, LAYOUT, ensure_views
from waypost.store import generations
from waypost.store.database import Connection, scalar
from waypost.store.generations import Generation
from waypost.store.layout import exists
from waypost.store.retention import retire
from waypost.store.sql_files import sql_file

_CHECKPOINTED = (
    "SELECT receipt ->> 'artifact' FROM waypost.checkpoints JOIN waypost.generations ON id = generation"
    " WHERE state = 'building'"
)


def clean_up(connection: Connection, home: Home, keep: int) -> list[int]:
    """Drop what can no longer be served or resumed, and return those generations. Checkpoints that can be stay."""
    ensure_views(connection)
    retired = retire(connection, LAYOUT, keep)
    connection.execute(
        "DELETE FROM waypost.checkpoints USING waypost.generations WHERE id = generation AND state <> 'building'"
    )
    kept = generations.generations_of(connection, "places")
    needed = _row_indexes(kept) | _with_profiles(name for (name,) in connection.execute(_CHECKPOINTED))
    needed |= _delta_aids(connection, [generation for generation in kept if generation.state == "building"])
    held.artifacts_in(home).prune(needed, _row_indexes(retired) | _delta_aids(connection, retired + kept))
    return [generation.id for generation in retired]


def purge_closed_rows(connection: Connection) -> int:
    purged = 0
    for table, holder, oldest in connection.execute(sql_file("places/oldest_readable")).fetchall():
        partition = LAYOUT.partition(table, holder)
        if not exists(connection, partition):
            continue
        closed = sql.SQL("FROM {} WHERE valid_to <= {}").format(partition, oldest)
        if scalar(connection, sql.SQL("SELECT EXISTS (SELECT {})").format(closed)):
            purged += connection.execute(sql.SQL("DELETE {}").format(closed)).rowcount
            # A server that runs only during `waypost run` never gets to this by itself. Truncating would block readers.
            connection.execute(sql.SQL("VACUUM (ANALYZE, TRUNCATE false) {}").format(partition))
    return purged


def _row_indexes(owners: list[Generation]) -> set[str]:
    names: set[str] = set()
    for contract in map(Contract.of, owners):
        names |= _with_profiles(partition.artifact for partition in contract.partitions)
        names.update(osm_features.artifact_name(source.digest) for source in contract.sources.values())
        names.add(contract.derived.links_artifact or "")
    return names


def _with_profiles(row_indexes: Iterable[str | None]) -> set[str]:
    return {name for rows in row_indexes if rows for name in (rows, profiles.artifact_name(rows))}


def _delta_aids(connection: Connection, owners: list[Generation]) -> set[str]:
    """What a generation needs only while it is built."""
    names: set[str] = set()
    for owner in owners:
        contract = Contract.of(owner)
        names.update(contract.artifact_name(f"edges{number}") for number in range(len(contract.derived.units)))
        if owner.predecessor:
            before = Contract.of(generations.get(connection, owner.predecessor))
            names.add(changelog.artifact_name(contract, before))
            names.update(held.hashes_name(table, before.partitions) for table in HASHED)
    return names
