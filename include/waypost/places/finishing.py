"""After the last partition: count the changes, close the rows that they outdate, and index the reloaded tables."""

import time
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import BadInputError
from waypost.places import credits, held
from waypost.places.building import Build
from waypost.places.changelog import read_changelog
from waypost.places.contract import Counts, NeedsSnapshotError
from waypost.places.releases import release_order
from waypost.places.tables import HASHED, LAYOUT
from waypost.store.duck import Duck, duck_session, literal
from waypost.store.layout import Column
from waypost.store.sql_files import sql_file
from waypost.store.staging import in_parallel, stage_keys, tune_for_bulk_work

# In a real month about one place in a thousand crosses a small area's edge, and two in the world are taken down.
_REPAIRABLE_ROWS, _REPAIRABLE_SHARE = 20, 0.02
# Under `waypost run` this shares a process with the memory that loading has left behind. Larger joins spill.
_MEMORY_LIMIT = "500MB"


def finish_tables(build: Build) -> None:
    started, contract = time.monotonic(), build.contract
    _copy_receipts(build)
    reloaded = [table for table in HASHED if table not in contract.patched]
    with duck_session(build.home) as duck:
        duck.execute(f"SET memory_limit = {literal(_MEMORY_LIMIT)}")
        artifacts = held.attach_keys(duck, build.home, "fresh", contract.partitions)
        closing = [partial(_close_rows, build, table, _outdated_rows(build, duck, table)) for table in contract.patched]
        indexing = [
            partial(execute, build, statement)
            for table in reloaded
            for statement in LAYOUT.index_statements(table, build.generation.id)
        ]
        in_parallel([*closing, partial(_compare, build, duck), *indexing])
    in_parallel([partial(execute, build, sql.SQL("ANALYZE {}").format(build.partition(table))) for table in reloaded])
    entries = (entry for artifact in artifacts for entry in artifact.facts["credits"])
    contract.licences, contract.datasets = credits.summarise(entries)
    contract.stage, contract.timings["finish"] = "finished", round(time.monotonic() - started, 3)
    build.save()


def _copy_receipts(build: Build) -> None:
    contract, receipts = build.contract, [tables["core"] for _, tables in sorted(build.receipts().items())]
    for partition, receipt in zip(contract.partitions, receipts, strict=True):
        partition.rows, partition.checksums, partition.artifact = receipt.rows, receipt.checksums, receipt.artifact
    contract.row_count = sum(receipt.rows for receipt in receipts)
    contract.bytes_read = sum(receipt.bytes_read for receipt in receipts)
    contract.timings["partitions"] = round(sum(receipt.seconds for receipt in receipts), 3)
    if not contract.row_count:
        raise BadInputError(f"The release {contract.release} has no place in the area. Is it west, south, east, north?")


def _outdated_rows(build: Build, duck: Duck, table: str) -> Path:
    held.attach_keys(duck, build.home, "held", build.predecessor.partitions if build.predecessor else [])
    file = duck.scratch / f"{table}.parquet"
    query = f"SELECT id, {table}_hash AS hash FROM held ANTI JOIN fresh USING ({table}_hash)"
    duck.execute(f"COPY ({query}) TO {literal(file)}")
    return file


def _compare(build: Build, duck: Duck) -> None:
    if repeated := duck.value(sql_file("places/repeated_id")):
        raise BadInputError(f"The release {build.contract.release} has the id {repeated} more than once.")
    build.contract.counts = _count_changes(build, duck)


def _count_changes(build: Build, duck: Duck) -> Counts:
    contract, predecessor = build.contract, build.predecessor
    if predecessor is None:
        return Counts(added=contract.row_count, changed=0, removed=0, unchanged=0)
    try:
        held.attach_keys(duck, build.home, "held", predecessor.partitions)
    except NeedsSnapshotError:
        if contract.mode == "delta":
            raise
        return Counts()
    if contract.mode == "delta":
        read_changelog(build.home, contract, predecessor).attach(duck)
    else:
        duck.execute("CREATE TABLE changelog (id VARCHAR, was_added BOOL, was_removed BOOL, was_changed BOOL)")
    duck.run("places/differences")
    counts = duck.rows(sql_file("places/counts"))[0]
    if contract.mode == "snapshot":
        return Counts(**counts | {"repaired": 0})
    if counts["unexplained"] > max(_REPAIRABLE_ROWS, _REPAIRABLE_SHARE * predecessor.row_count):
        (day, patch), (held_day, held_patch) = release_order(contract.release), release_order(predecessor.release)
        # After a skipped patch, the likelier cause is a changelog that starts from it.
        skipped_patch = patch > (held_patch + 1 if day == held_day else 0)
        raise NeedsSnapshotError(
            "missing_predecessor" if skipped_patch else "reconciliation_failed",
            f"{counts['unexplained']:,} places differ from {predecessor.release} without the changelog saying so.",
        )
    return Counts(**counts)


def _close_rows(build: Build, table: str, outdated: Path) -> None:
    with build.fenced() as connection, pq.ParquetFile(outdated) as hashes:
        tune_for_bulk_work(connection)
        columns = [Column("id", "text", False), Column("hash", "bigint", False)]
        stage_keys(connection, "outdated", columns, hashes.iter_batches())
        close = sql.SQL(sql_file("places/close_rows")).format(partition=build.partition(table))
        connection.execute(close, {"generation": build.generation.id})


def execute(build: Build, statement: sql.Composed) -> None:
    with build.fenced() as connection:
        tune_for_bulk_work(connection)
        connection.execute(statement)
