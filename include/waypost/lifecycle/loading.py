"""Load a generation's tables."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import RefusedError
from waypost.lifecycle import tables as stored
from waypost.lifecycle.drafts import Draft, Receipt
from waypost.store.bulk import in_parallel, tune_for_bulk_work
from waypost.store.copy import copy_into
from waypost.store.database import Connection
from waypost.store.layout import Column, Layout, columns_of

_BATCH_ROWS = 16_384
# Writes rows into these columns of a new table, and counts them.
Fill = Callable[[Connection, sql.Identifier, list[Column]], int]


def load_tables(draft: Draft, layout: Layout, files: dict[str, Path]) -> None:
    """Each table commits with its checkpoint, so a rerun skips the finished ones and a kill leaves no partial one."""
    largest_first = sorted(files, key=lambda name: -pq.read_metadata(files[name]).num_rows)
    in_parallel(
        [
            partial(draft.exactly_once, name, partial(_load_file, draft, layout, name, files[name]))
            for name in largest_first
        ]
    )


def load_table(connection: Connection, layout: Layout, name: str, generation_id: int, fill: Fill) -> int:
    """Make a table, fill it and index it. Returns its number of rows."""
    tune_for_bulk_work(connection)
    child = stored.create(connection, layout, name, generation_id)
    rows = fill(connection, child, [one for one in columns_of(connection, layout.parent(name)) if not one.generated])
    for statement in layout.index_statements(name, generation_id):
        connection.execute(statement)
    connection.execute(sql.SQL("ANALYZE {}").format(child))
    stored.set_row_count(connection, generation_id, name, rows)
    return rows


def copying(batches: Iterable[pa.RecordBatch]) -> Fill:
    return lambda connection, child, columns: copy_into(connection, child, columns, batches, freeze=True)


def _load_file(draft: Draft, layout: Layout, name: str, file: Path, connection: Connection) -> Receipt:
    with pq.ParquetFile(file) as source:
        rows = load_table(
            connection, layout, name, draft.id, copying(source.iter_batches(_BATCH_ROWS, use_threads=False))
        )
        if rows != source.metadata.num_rows:
            raise RefusedError(f"{name}: Postgres took {rows} of {source.metadata.num_rows} rows. Clear this task.")
    return {"rows": rows}
