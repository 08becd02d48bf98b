"""Arrow into Postgres by binary COPY, encoded a column at a time, and back."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from psycopg import sql
from psycopg.abc import Params
from pyarrow import csv

from waypost.store.database import Connection
from waypost.store.layout import Column

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
# A date is in days since 2000.
_NUMBERS = {
    "bigint": ">i8",
    "boolean": "?",
    "date": ">i4",
    "double precision": ">f8",
    "integer": ">i4",
    "smallint": ">i2",
}
# What comes between a value's length and its bytes.
_PREFIXES = {"bytea": b"", "geometry": b"", "json": b"", "jsonb": b"\x01", "text": b""}


def copy_into(
    connection: Connection,
    table: sql.Identifier,
    columns: Sequence[Column],
    batches: Iterable[pa.RecordBatch],
    freeze: bool = False,
) -> int:
    """Append the batches' columns of those names, and return the row count.

    `freeze` suits a table created in this transaction: its rows then need no later vacuum.
    """
    return copy_encoded(connection, table, columns, (encode(batch, columns) for batch in batches if len(batch)), freeze)


def copy_encoded(
    connection: Connection,
    table: sql.Identifier,
    columns: Sequence[Column],
    parts: Iterable[memoryview],
    freeze: bool = False,
) -> int:
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary, FREEZE {})").format(
        table, sql.SQL(", ").join(sql.Identifier(column.name) for column in columns), freeze
    )
    with connection.cursor() as cursor:
        with cursor.copy(statement) as copy:
            copy.write(_HEADER)
            for part in parts:
                copy.write(part)
            copy.write(_TRAILER)
        return cursor.rowcount


def copy_from(
    connection: Connection, query: str, types: dict[str, pa.DataType], params: Params | None = None
) -> pa.Table:
    """The query's columns of those names."""
    names = sql.SQL(", ").join(map(sql.Identifier, types))
    statement = sql.SQL("COPY (SELECT {} FROM ({}) AS rows) TO STDOUT (FORMAT csv, HEADER)").format(
        names, sql.SQL(query)
    )
    with connection.cursor() as cursor, cursor.copy(statement, params) as copy:
        text = b"".join(copy)
    cells = csv.ConvertOptions(
        column_types=types, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
    )
    rows = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    return csv.read_csv(pa.BufferReader(text), parse_options=rows, convert_options=cells)


def encode(batch: pa.RecordBatch, columns: Sequence[Column]) -> memoryview:
    """A row is its number of fields, then each one's length (-1 for null) and bytes."""
    pieces: list[pa.Array] = []
    # Neighbouring parts of fixed width are packed together, since joining costs by the piece.
    fixed: list[NDArray[Any]] = [np.full(len(batch), len(columns), ">i2")]
    for column in columns:
        values = batch[column.name]
        if column.type in _NUMBERS:
            wire = np.dtype(_NUMBERS[column.type])
            values = values.cast(pa.from_numpy_dtype(wire.newbyteorder("=")))
            numbers = values.fill_null(pa.scalar(0).cast(values.type)).to_numpy(zero_copy_only=False).astype(wire)
            if not values.null_count:
                fixed += [np.full(len(batch), wire.itemsize, ">i4"), numbers]
                continue
            values = pc.if_else(values.is_valid(), packed([numbers]), None)
        else:
            values = values.cast(pa.binary())
            if prefix := _PREFIXES[column.type]:
                values = pc.binary_join_element_wise(prefix, values, b"")
        fixed.append(pc.binary_length(values).fill_null(-1).to_numpy().astype(">i4"))
        pieces += [packed(fixed), values]
        fixed = []
    if fixed:
        pieces.append(packed(fixed))
    rows = pc.binary_join_element_wise(*pieces, b"", null_handling="replace")
    _, offsets, data = rows.buffers()
    return memoryview(data).cast("B")[: np.frombuffer(offsets, np.int32)[len(rows)]]


def packed(parts: list[NDArray[Any]]) -> pa.Array:
    """Each row's values side by side, as one binary value."""
    records = np.rec.fromarrays(parts)
    offsets = np.arange(len(records) + 1, dtype=np.int32) * records.itemsize
    return pa.Array.from_buffers(
        pa.binary(), len(records), [None, pa.py_buffer(offsets), pa.py_buffer(records.tobytes())]
    )
