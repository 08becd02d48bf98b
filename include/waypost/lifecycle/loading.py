"""Load a generation's tables from Parquet files."""

from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import RefusedError
from waypost.lifecycle import tables as stored
from waypost.lifecycle.drafts import Draft, Receipt
from waypost.store.bulk import in_parallel, tune_for_bulk_work
from waypost.store.copy import copy_into
from waypost.store.database import Connection
from waypost.store.layout import Layout, columns_of

_BATCH_ROWS = 16_384


def load_tables(draft: Draft, layout: Layout, files: dict[str, Path]) -> None:
    """Each table commits with its checkpoint, so a rerun skips the finished ones and a kill leaves no partial one."""
    largest_first = sorted(files, key=lambda name: -pq.read_metadata(files[name]).num_rows)
    in_parallel(
        [
            partial(draft.exactly_once, name, partial(_load_table, draft, layout, name, files[name]))
            for name in largest_first
        ]
    )


def _load_table(draft: Draft, layout: Layout, name: str, file: Path, connection: Connection) -> Receipt:
    with pq.ParquetFile(file) as source:
        tune_for_bulk_work(connection)
        child = stored.create(connection, layout, name, draft.id)
        columns = [column for column in columns_of(connection, layout.parent(name)) if not column.generated]
        batches = source.iter_batches(_BATCH_ROWS, columns=[column.name for column in columns], use_threads=False)
        rows = copy_into(connection, child, columns, batches, freeze=True)
        if rows != source.metadata.num_rows:
            raise RefusedError(f"{name}: Postgres took {rows} of {source.metadata.num_rows} rows.")
    for statement in layout.index_statements(name, draft.id):
        connection.execute(statement)
    connection.execute(sql.SQL("ANALYZE {}").format(child))
    stored.set_row_count(connection, draft.id, name, rows)
    return {"rows": rows}
