"""Load one partition: all its rows into a reloaded table, and those whose hash is new into a patched one."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.lifecycle.drafts import Receipt, checkpoint
from waypost.overture import links, row_keys
from waypost.overture.area import Area
from waypost.overture.credits import Credits, count_credits
from waypost.overture.load import Load
from waypost.overture.parquet_files import OpenFile, refetching
from waypost.overture.read_back import Sample, take_sample
from waypost.overture.rows import Rows, read_rows
from waypost.overture.tables import HASHED
from waypost.paths import Home
from waypost.store.artifacts import Facts
from waypost.store.bulk import tune_for_bulk_work
from waypost.store.copy import copy_into
from waypost.store.database import Connection
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck, duck_session
from waypost.store.layout import Column

log = logging.getLogger(__name__)

_BOOKKEEPING = [
    Column("generation", "integer"),
    Column("valid_from", "integer"),
    Column("hash", "bigint"),
]


@dataclass(frozen=True)
class Byproduct:
    """A table that others need of each batch, made in the same pass over the files."""

    macros: str
    # Given the file's columns.
    query: Callable[[set[str]], str]
    # Given the name of the rows' artifact. Returns that of its own.
    keep: Callable[[Home, str, list[pa.Table]], str]


def load_partition(load: Load, number: int, byproduct: Byproduct | None) -> Receipt:
    """Each table's rows commit with their checkpoint, and a table that has one is not written again."""
    with load.alone("partition", number):
        if missing := [table for table in HASHED if number not in load.receipts(table)]:
            return refetching(partial(_load, load, number, missing, byproduct))
        log.info("Partition %d is loaded already.", number)
        return load.receipts("core")[number]


@dataclass
class _Writer:
    """One table's connection, with a thread of its own so that both tables load at once."""

    load: Load
    table: str
    connection: Connection
    unchanged: row_keys.HashSet | None
    thread: ThreadPoolExecutor
    writing: Future[int] | None = None
    written: int = 0

    def write(self, stored: pa.Table) -> None:
        rows = stored.rename_columns({f"{self.table}_hash": "hash"})
        if self.unchanged:
            rows = rows.filter(self.unchanged.lacks(rows["hash"].to_numpy()))
        constants = {"generation": self.load.stored_in[self.table], "valid_from": self.load.id}
        for name, value in constants.items():
            rows = rows.append_column(name, pa.array(np.full(len(rows), value, np.int32)))
        self.wait()
        columns = _BOOKKEEPING + HASHED[self.table]
        target = self.load.child(self.table)
        self.writing = self.thread.submit(copy_into, self.connection, target, columns, rows.to_batches())

    def wait(self) -> None:
        self.written += self.writing.result() if self.writing else 0
        self.writing = None


@dataclass
class _Tally:
    """What the partition holds, whatever was written."""

    keys: list[pa.Table] = field(default_factory=list)
    sides: list[pa.Table] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    credits: Credits = field(default_factory=Counter)

    def add(self, rows: Rows) -> None:
        # A copy, because a slice would keep the whole converted batch in memory.
        self.keys.append(rows.stored.select(row_keys.COLUMNS).take(np.arange(len(rows.stored))))
        if rows.side is not None:
            self.sides.append(rows.side)
        if len(rows.source):
            self.samples.append(take_sample(rows))
            self.credits += count_credits(rows.source)

    def keep(self, load: Load, byproduct: Byproduct | None) -> Receipt:
        keys = pa.concat_tables(self.keys)
        checksums = {
            table: str(pc.sum(keys[f"{table}_hash"].cast(pa.decimal128(38)), min_count=0).as_py()) for table in HASHED
        }

        def store(duck: Duck) -> Facts:
            duck.create(row_keys.TABLE, keys)
            return {"samples": self.samples, "credits": [(*source, count) for source, count in self.credits.items()]}

        name = f"rows-{fingerprint(checksums, len(keys))}"
        row_keys.artifacts_in(load.home).ensure(name, [row_keys.TABLE], store)
        artifacts = [name, byproduct.keep(load.home, name, self.sides)] if byproduct and self.sides else [name]
        return {"rows": len(keys), "checksums": checksums, "artifact": name, "artifacts": artifacts}


def _load(load: Load, number: int, tables: list[str], byproduct: Byproduct | None) -> Receipt:
    started, partition, tally = time.monotonic(), load.plan.partitions[number], _Tally()
    opened = OpenFile.open(links.files_of(load.config, load.plan, [partition])[0])
    with duck_session(load.home) as duck, ExitStack() as stack:
        duck.run("places/macros")
        if byproduct:
            duck.run(byproduct.macros)
        before = load.before.partitions if load.before else []
        unchanged = {table: row_keys.HashSet(load.home, duck.scratch, table, before) for table in load.plan.patched}
        writers = [
            _Writer(
                load,
                table,
                stack.enter_context(load.fenced()),
                unchanged.get(table),
                stack.enter_context(ThreadPoolExecutor(1)),
            )
            for table in tables
        ]
        for writer in writers:
            tune_for_bulk_work(writer.connection)
        area = Area.described_by(load.plan.area)
        for rows in read_rows(
            duck, opened, partition.row_groups, area, side_query=byproduct.query if byproduct else None
        ):
            for writer in writers:
                writer.write(rows.stored)
            tally.add(rows)
        receipt = tally.keep(load, byproduct) | {"bytes_read": opened.source.bytes_read}
        for writer in writers:
            writer.wait()
        receipt["seconds"] = round(time.monotonic() - started, 3)
        for writer in writers:
            checkpoint(writer.connection, load.id, writer.table, receipt, number)
    written = ", ".join(f"{writer.written:,} to {writer.table}" for writer in writers)
    log.info("Partition %d: %s places; wrote %s", number, f"{receipt['rows']:,}", written)
    return receipt
