"""The proof that a generation's tables equal its release: counts, sums of row hashes, and a sample read back."""

import time
from functools import partial

from psycopg import sql

from waypost.lifecycle import tables
from waypost.lifecycle.drafts import Receipt
from waypost.overture import row_keys
from waypost.overture.load import Load
from waypost.overture.plan import NeedsSnapshotError
from waypost.overture.read_back import first_difference
from waypost.overture.tables import HASHED, hashed_text
from waypost.paths import sql_file
from waypost.store.bulk import in_parallel
from waypost.store.database import Connection


def reconcile(load: Load) -> Receipt:
    started = time.monotonic()
    in_parallel([partial(_compare_totals, load, table) for table in HASHED])
    _compare_samples(load)
    return {"seconds": round(time.monotonic() - started, 3)}


def _compare_totals(load: Load, table: str) -> None:
    """Postgres hashes the stored values afresh, so a changed value shows even if its stored hash is untouched."""
    loaded = load.loaded
    with load.fenced() as connection:
        rows, stored, recomputed = _totals(connection, load, table, load.id)
        tables.set_row_count(connection, load.id, table, rows)
    if stored != recomputed:
        raise NeedsSnapshotError("corrupt_partition", f"Values in the table {table} no longer match their hashes.")
    expected = loaded.checksum(table)
    if (rows, stored) != (loaded.row_count, expected):
        raise NeedsSnapshotError(
            "reconciliation_failed" if _base_is_whole(load, table) else "corrupt_partition",
            f"The table {table} has {rows:,} rows whose hashes sum to {stored};"
            f" the release has {loaded.row_count:,} that sum to {expected}.",
        )


def _base_is_whole(load: Load, table: str) -> bool:
    """Whether a patched table still has the predecessor's rows, which tells damage from a wrong patch."""
    if table not in load.plan.patched or load.before is None or load.generation.predecessor is None:
        return True
    with load.fenced() as connection:
        rows, stored, _ = _totals(connection, load, table, load.generation.predecessor)
    return (rows, stored) == (load.before.row_count, load.before.checksum(table))


def _totals(connection: Connection, load: Load, table: str, generation_id: int) -> tuple[int, int, int]:
    """The rows that a generation sees, and the sums of their stored and recomputed hashes."""
    query = sql.SQL(
        "SELECT count(*), coalesce(sum(hash), 0), coalesce(sum(('x' || left(md5({0}), 16))::bit(64)::bigint), 0)"
        " FROM {1} WHERE valid_from <= {2} AND (valid_to IS NULL OR valid_to > {2})"
    ).format(sql.SQL(hashed_text(table, "postgres")), load.child(table), generation_id)
    ((rows, stored, recomputed),) = connection.execute(query)
    return rows, int(stored), int(recomputed)


def _compare_samples(load: Load) -> None:
    artifacts = row_keys.find_keys(load.home, load.loaded.partitions)
    samples = [sample for artifact in artifacts for sample in artifact.facts["samples"]]
    query = sql.SQL(sql_file("places/read_back")).format(**{table: load.child(table) for table in HASHED})
    with load.fenced() as connection:
        found = connection.execute(query, {"ids": [one["id"] for one in samples], "generation": load.id})
        stored = {row["id"]: row for (row,) in found}
    for sample in samples:
        if column := first_difference(sample, stored.get(sample["id"])):
            raise NeedsSnapshotError("reconciliation_failed", f"The {column} of {sample['id']} reads back differently.")
