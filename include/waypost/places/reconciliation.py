"""The proof that a generation's tables equal its release: counts, sums of row hashes, and a sample read back."""

import time
from functools import partial

from psycopg import sql

from waypost.places import held
from waypost.places.building import Build
from waypost.places.contract import NeedsSnapshotError
from waypost.places.read_back import first_difference
from waypost.places.tables import HASHED, hashed_text
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.sql_files import sql_file
from waypost.store.staging import in_parallel


def reconcile(build: Build) -> None:
    started = time.monotonic()
    in_parallel([partial(_compare_totals, build, table) for table in HASHED])
    _compare_samples(build)
    build.contract.stage, build.contract.timings["reconcile"] = "reconciled", round(time.monotonic() - started, 3)
    build.save()


def _compare_totals(build: Build, table: str) -> None:
    """Postgres hashes the stored values afresh, so a changed value shows even if its stored hash is untouched."""
    contract = build.contract
    with build.fenced() as connection:
        rows, stored, recomputed = _totals(connection, build, table, build.generation.id)
        generations.set_row_count(connection, build.generation.id, table, rows)
    if stored != recomputed:
        raise NeedsSnapshotError("corrupt_partition", f"Values in the table {table} no longer match their hashes.")
    expected = contract.checksum(table)
    if (rows, stored) != (contract.row_count, expected):
        raise NeedsSnapshotError(
            "reconciliation_failed" if _base_is_whole(build, table) else "corrupt_partition",
            f"The table {table} has {rows:,} rows whose hashes sum to {stored};"
            f" the release has {contract.row_count:,} that sum to {expected}.",
        )


def _base_is_whole(build: Build, table: str) -> bool:
    """Whether a patched table still has the predecessor's rows, which tells damage from a wrong patch."""
    if table not in build.contract.patched or build.predecessor is None or build.generation.predecessor is None:
        return True
    with build.fenced() as connection:
        rows, stored, _ = _totals(connection, build, table, build.generation.predecessor)
    return (rows, stored) == (build.predecessor.row_count, build.predecessor.checksum(table))


def _totals(connection: Connection, build: Build, table: str, generation_id: int) -> tuple[int, int, int]:
    """The rows that a generation sees, and the sums of their stored and recomputed hashes."""
    query = sql.SQL(sql_file("places/totals")).format(
        hashed=sql.SQL(hashed_text(table, "postgres")), partition=build.partition(table), generation=generation_id
    )
    ((rows, stored, recomputed),) = connection.execute(query)
    return rows, int(stored), int(recomputed)


def _compare_samples(build: Build) -> None:
    artifacts = held.find_keys(build.home, build.contract.partitions)
    samples = [sample for artifact in artifacts for sample in artifact.facts["samples"]]
    query = sql.SQL(sql_file("places/read_back")).format(**{table: build.partition(table) for table in HASHED})
    with build.fenced() as connection:
        found = connection.execute(query, {"ids": [one["id"] for one in samples], "generation": build.generation.id})
        stored = {row["id"]: row for (row,) in found}
    for sample in samples:
        if column := first_difference(sample, stored.get(sample["id"])):
            raise NeedsSnapshotError("reconciliation_failed", f"The {column} of {sample['id']} reads back differently.")
