"""Bulk load: Parquet files into unattached partitions, by binary COPY."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import adbc_driver_postgresql.dbapi as adbc
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import RefusedError
from waypost.store import generations
from waypost.store.database import Database
from waypost.store.layout import Column, Layout, Table, columns_of
from waypost.store.sql_files import sql_file

_MAX_CONNECTIONS = 4
_BATCH_ROWS = 65_536
# Binary COPY converts nothing, so each column must arrive in exactly its type's wire format.
_WIRE_TYPES = {
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "double precision": pa.float64(),
    "integer": pa.int32(),
    "jsonb": pa.string(),
    "smallint": pa.int16(),
    "text": pa.string(),
}
_JSONB_VERSION = "\x01"


def stage(database: Database, layout: Layout, generation_id: int, files: Mapping[str, Path]) -> dict[str, int]:
    """Load, index and analyse each table that the generation lacks, and return their row counts.

    Each table commits together with its entry in `generation_tables`, so a rerun skips finished tables and a kill
    leaves no partial one.
    """
    with database.connect() as connection:
        done = generations.stored_in(connection, generation_id)
        columns = {name: columns_of(connection, layout.parent(name)) for name in files if name not in done}

    def load(name: str) -> int:
        loaded = [column for column in columns[name] if not column.generated]
        return _load_table(database, layout, layout.table(name), generation_id, loaded, files[name])

    largest_first = sorted(columns, key=lambda name: -pq.read_metadata(files[name]).num_rows)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_CONNECTIONS)) as pool:
        return dict(zip(largest_first, pool.map(load, largest_first), strict=True))


def _load_table(
    database: Database, layout: Layout, table: Table, generation_id: int, columns: list[Column], file: Path
) -> int:
    partition = layout.partition(table.name, generation_id)
    create = sql.SQL(sql_file("store/create_partition")).format(
        partition=partition, parent=layout.parent(table.name), generation=generation_id
    )
    with adbc.connect(database.conninfo) as connection, connection.cursor() as cursor, pq.ParquetFile(file) as source:
        cursor.executescript(create.as_string())
        rows: int = cursor.adbc_ingest(
            layout.partition_name(table.name, generation_id),
            _wire_batches(source, columns),
            mode="append",
            db_schema_name=layout.store,
        )
        if rows != source.metadata.num_rows:
            raise RefusedError(f"{table.name}: Postgres took {rows} of {source.metadata.num_rows} rows.")
        finish = [
            *_index_statements(table, partition),
            sql.SQL("ANALYZE {}").format(partition),
            sql.SQL("INSERT INTO waypost.generation_tables VALUES ({0}, {1}, {0}, {2})").format(
                generation_id, table.name, rows
            ),
        ]
        cursor.executescript(sql.SQL("; ").join(finish).as_string())
        connection.commit()
    return rows


def _wire_batches(source: pq.ParquetFile, columns: list[Column]) -> pa.RecordBatchReader:
    schema = pa.schema([(column.name, _WIRE_TYPES[column.type]) for column in columns])

    def encode(values: pa.Array, column: Column) -> pa.Array:
        values = values.cast(_WIRE_TYPES[column.type])
        return pc.binary_join_element_wise(_JSONB_VERSION, values, "") if column.type == "jsonb" else values

    batches = (
        pa.record_batch([encode(batch[column.name], column) for column in columns], schema=schema)
        for batch in source.iter_batches(_BATCH_ROWS, columns=schema.names, use_threads=False)
    )
    return pa.RecordBatchReader.from_batches(schema, batches)


def _index_statements(table: Table, partition: sql.Identifier) -> list[sql.Composed]:
    def on(template: str, *columns: str) -> sql.Composed:
        return sql.SQL(template).format(partition, sql.SQL(", ").join(map(sql.Identifier, columns)))

    return [
        *(on("CREATE UNIQUE INDEX ON {} ({})", *key) for key in table.unique),
        *(on("CREATE INDEX ON {} ({})", column) for column in table.indexed),
        *(on("CREATE INDEX ON {} USING gist ({})", column) for column in table.spatial),
    ]
