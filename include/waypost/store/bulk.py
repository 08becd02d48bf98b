"""Keeping several Postgres backends busy with bulk work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import pyarrow as pa
from psycopg import sql

from waypost.paths import sql_file
from waypost.store.copy import copy_into
from waypost.store.database import Connection
from waypost.store.layout import Column

_MAX_CONNECTIONS = 4


def in_parallel[Result](jobs: Sequence[Callable[[], Result]], spare: int = 1) -> list[Result]:
    """Run jobs that each keep one Postgres backend busy.

    `spare` more run at once than there are cores, because each commit waits for the disk.
    """
    with ThreadPoolExecutor(min((os.cpu_count() or 1) + spare, _MAX_CONNECTIONS)) as pool:
        return list(pool.map(lambda job: job(), jobs))


def ahead[Given, Result](
    pool: Executor, work: Callable[[Given], Result], items: Iterable[Given], count: int
) -> Iterator[Result]:
    """Like `map`, with `count` more items being worked on while the caller has one."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > count:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def tune_for_bulk_work(connection: Connection) -> None:
    """Tune the session until the end of the transaction."""
    connection.execute(sql_file("store/bulk_settings"))


def stage_keys(connection: Connection, name: str, columns: Sequence[Column], batches: Iterable[pa.RecordBatch]) -> None:
    """A table to join with, until the end of the transaction."""
    table = sql.Identifier(name)
    types = [
        sql.SQL(f'{column.name} text COLLATE "C"' if column.type == "text" else f"{column.name} {column.type}")
        for column in columns
    ]
    connection.execute(sql.SQL("CREATE TEMP TABLE {} ({}) ON COMMIT DROP").format(table, sql.SQL(", ").join(types)))
    copy_into(connection, table, columns, batches)
    # The default cost is that of a spinning disk, and would have a few rows found by scanning all.
    connection.execute(sql.SQL("ANALYZE {}; SET LOCAL random_page_cost = 1.1").format(table))
