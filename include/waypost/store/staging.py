"""Bulk load: Parquet files into unattached partitions, by binary COPY."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import RefusedError
from waypost.store import generations
from waypost.store.copy import copy_into
from waypost.store.database import Connection, Database
from waypost.store.layout import Column, Layout, columns_of
from waypost.store.sql_files import sql_file

Result = TypeVar("Result")

_MAX_CONNECTIONS = 4
_BATCH_ROWS = 16_384


def stage(database: Database, layout: Layout, generation_id: int, files: Mapping[str, Path]) -> dict[str, int]:
    """Load, index and analyse each table that the generation lacks, and return their row counts.

    Each table commits together with its entry in `generation_tables`, so a rerun skips finished tables and a kill
    leaves no partial one.
    """
    with database.connect() as connection:
        done = generations.stored_in(connection, generation_id)
    largest_first = sorted(files.keys() - done, key=lambda name: -pq.read_metadata(files[name]).num_rows)
    loads = [partial(_load_table, database, layout, name, generation_id, files[name]) for name in largest_first]
    return dict(zip(largest_first, in_parallel(loads), strict=True))


def in_parallel(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """For jobs that each keep one Postgres backend busy."""
    # One more than the cores, because each commit waits for the disk.
    with ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, _MAX_CONNECTIONS)) as pool:
        return list(pool.map(lambda job: job(), jobs))


def tune_for_bulk_work(connection: Connection) -> None:
    """Until the end of the transaction."""
    connection.execute(sql_file("store/bulk_settings"))


def stage_keys(connection: Connection, name: str, columns: Sequence[Column], batches: Iterable[pa.RecordBatch]) -> None:
    """A table to join with, until the end of the transaction."""
    table = sql.Identifier(name)
    types = [sql.SQL(f"{column.name} {column.type}" + ' COLLATE "C"' * (column.type == "text")) for column in columns]
    connection.execute(sql.SQL("CREATE TEMP TABLE {} ({}) ON COMMIT DROP").format(table, sql.SQL(", ").join(types)))
    copy_into(connection, table, columns, batches)
    # The default cost is that of a spinning disk, and would have a few rows found by scanning all.
    connection.execute(sql.SQL("ANALYZE {}; SET LOCAL random_page_cost = 1.1").format(table))


def create_partition(connection: Connection, layout: Layout, name: str, generation_id: int) -> None:
    names = {"partition": layout.partition(name, generation_id), "parent": layout.parent(name)}
    connection.execute(sql.SQL(sql_file("store/create_partition")).format(generation=generation_id, **names))


def _load_table(database: Database, layout: Layout, name: str, generation_id: int, file: Path) -> int:
    partition = layout.partition(name, generation_id)
    with database.connect() as connection, connection.transaction(), pq.ParquetFile(file) as source:
        tune_for_bulk_work(connection)
        create_partition(connection, layout, name, generation_id)
        columns = [column for column in columns_of(connection, layout.parent(name)) if not column.generated]
        batches = source.iter_batches(_BATCH_ROWS, columns=[column.name for column in columns], use_threads=False)
        rows = copy_into(connection, partition, columns, batches, freeze=True)
        if rows != source.metadata.num_rows:
            raise RefusedError(f"{name}: Postgres took {rows} of {source.metadata.num_rows} rows.")
        for statement in layout.index_statements(name, generation_id):
            connection.execute(statement)
        connection.execute(sql.SQL("ANALYZE {}").format(partition))
        generations.add_table(connection, generation_id, name, rows)
    return rows
