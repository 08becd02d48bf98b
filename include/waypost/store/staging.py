"""Bulk load: Parquet files into unattached partitions, by binary COPY."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import RefusedError
from waypost.store import generations
from waypost.store.copy import copy_into
from waypost.store.database import Database
from waypost.store.layout import Layout, Table, columns_of
from waypost.store.sql_files import sql_file

_MAX_CONNECTIONS = 4
_BATCH_ROWS = 16_384


def stage(database: Database, layout: Layout, generation_id: int, files: Mapping[str, Path]) -> dict[str, int]:
    """Load, index and analyse each table that the generation lacks, and return their row counts.

    Each table commits together with its entry in `generation_tables`, so a rerun skips finished tables and a kill
    leaves no partial one.
    """
    with database.connect() as connection:
        done = generations.stored_in(connection, generation_id)

    def load(name: str) -> int:
        return _load_table(database, layout, layout.table(name), generation_id, files[name])

    largest_first = sorted(files.keys() - done, key=lambda name: -pq.read_metadata(files[name]).num_rows)
    # One more than the cores, because each commit waits for the disk.
    with ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, _MAX_CONNECTIONS)) as pool:
        return dict(zip(largest_first, pool.map(load, largest_first), strict=True))


def _load_table(database: Database, layout: Layout, table: Table, generation_id: int, file: Path) -> int:
    parent, partition = layout.parent(table.name), layout.partition(table.name, generation_id)
    with database.connect() as connection, connection.transaction(), pq.ParquetFile(file) as source:
        columns = [column for column in columns_of(connection, parent) if not column.generated]
        create = sql.SQL(sql_file("store/create_partition"))
        connection.execute(create.format(partition=partition, parent=parent, generation=generation_id))
        batches = source.iter_batches(_BATCH_ROWS, columns=[column.name for column in columns], use_threads=False)
        rows = copy_into(connection, partition, columns, batches, freeze=True)
        if rows != source.metadata.num_rows:
            raise RefusedError(f"{table.name}: Postgres took {rows} of {source.metadata.num_rows} rows.")
        for statement in _index_statements(table, partition):
            connection.execute(statement)
        connection.execute(sql.SQL("ANALYZE {}").format(partition))
        generations.add_table(connection, generation_id, table.name, rows)
    return rows


def _index_statements(table: Table, partition: sql.Identifier) -> list[sql.Composed]:
    def on(template: str, *columns: str) -> sql.Composed:
        return sql.SQL(template).format(partition, sql.SQL(", ").join(map(sql.Identifier, columns)))

    return [
        *(on("CREATE UNIQUE INDEX ON {} ({})", *key) for key in table.unique),
        *(on("CREATE INDEX ON {} ({})", column) for column in table.indexed),
        *(on("CREATE INDEX ON {} USING gist ({})", column) for column in table.spatial),
    ]
