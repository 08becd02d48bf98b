"""Rows on their way into the table: encoded on any thread, and sent on one, so that Postgres never waits."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.compute as pc

from waypost.errors import BadInputError
from waypost.overture.columns import BOOKKEEPING, stored_columns
from waypost.overture.conversion import convert
from waypost.overture.load import Load
from waypost.overture.tables import FEATURES
from waypost.store.bulk import ahead
from waypost.store.copy import copy_encoded, encode
from waypost.store.database import Connection
from waypost.store.duck import Duck
from waypost.store.layout import Column

_KEYS = [Column("id", "text"), Column("geometry", "geometry")]
_MOST_CHUNKS = 4


@dataclass(frozen=True)
class Encoded:
    columns: list[Column]
    parts: list[memoryview]
    # Of the texts, for Postgres to count again.
    bytes: int


def encoded(load: Load, duck: Duck, source: pa.Table) -> Encoded:
    """`source` has the file's columns that are stored, and `#hash`."""
    if source.column(0).num_chunks > _MOST_CHUNKS:
        # A patch has a few rows from each of many batches.
        source = source.combine_chunks()
    with duck.beside() as own:
        rows = convert(own, source.drop_columns("#hash"), load.plan.form).append_column("hash", source["#hash"])
    for name, value in {"generation": load.stored_in[FEATURES], "valid_from": load.id}.items():
        rows = rows.append_column(name, pa.array(np.full(len(rows), value, np.int32)))
    known = BOOKKEEPING + _KEYS + stored_columns(load.plan.form.columns)
    columns = [one for one in known if one.name in rows.column_names and rows[one.name].null_count < len(rows)]
    size = sum(pc.sum(pc.binary_length(rows[one.name])).as_py() for one in columns if one.type == "text")
    return Encoded(columns, [encode(batch, columns) for batch in rows.to_batches() if len(batch)], size)


def write(connection: Connection, load: Load, file_name: str, ready: Iterable[Encoded]) -> tuple[int, int]:
    """Returns the number of rows, and the bytes of their texts."""

    def send(some: Encoded) -> tuple[int, int]:
        return copy_encoded(connection, load.child(), some.columns, some.parts), some.bytes

    with _explained(file_name), ThreadPoolExecutor(1) as sender:
        sent = list(ahead(sender, send, ready, 2))
    return sum(rows for rows, _ in sent), sum(size for _, size in sent)


@contextmanager
def _explained(file_name: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if not (error.diag.context or "").endswith("geometry"):
            raise
        raise BadInputError(f"PostGIS refuses a geometry of {file_name}: {error.diag.message_primary}") from None
