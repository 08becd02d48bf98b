"""Load one partition: all its rows into a reloaded table, and those whose hash is new into a patched one."""

import logging
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.places import held
from waypost.places.area import Area
from waypost.places.building import Build
from waypost.places.contract import Receipt
from waypost.places.credits import Credits, count_credits
from waypost.places.derived import profiles
from waypost.places.parquet_files import OpenFile, refetching
from waypost.places.read_back import Sample, take_sample
from waypost.places.rows import Rows, read_rows
from waypost.places.tables import HASHED
from waypost.store.artifacts import Facts
from waypost.store.copy import copy_into
from waypost.store.database import Connection, advisory_lock
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck, duck_session
from waypost.store.layout import Column
from waypost.store.staging import tune_for_bulk_work

log = logging.getLogger(__name__)

_BOOKKEEPING = [
    Column("generation", "integer", False),
    Column("valid_from", "integer", False),
    Column("hash", "bigint", False),
]


def load_partition(build: Build, number: int) -> Receipt:
    """Each table's rows commit with their checkpoint, and a table that has one is not written again."""
    with build.database.connect() as connection, advisory_lock(connection, f"places:{build.generation.id}:{number}"):
        done = build.receipts().get(number, {})
        if len(done) == len(HASHED):
            log.info("Partition %d is loaded already.", number)
            return done["core"]
        return refetching(partial(_load, build, number, [table for table in HASHED if table not in done]))


@dataclass
class _Writer:
    """One table's connection, with a thread of its own so that both tables load at once."""

    build: Build
    table: str
    connection: Connection
    unchanged: held.HashSet | None
    thread: ThreadPoolExecutor
    writing: Future[int] | None = None
    written: int = 0

    def write(self, stored: pa.Table) -> None:
        rows = stored.rename_columns({f"{self.table}_hash": "hash"})
        if self.unchanged:
            rows = rows.filter(self.unchanged.lacks(rows["hash"].to_numpy()))
        constants = {"generation": self.build.stored_in[self.table], "valid_from": self.build.generation.id}
        for name, value in constants.items():
            rows = rows.append_column(name, pa.array(np.full(len(rows), value, np.int32)))
        self.wait()
        columns = _BOOKKEEPING + HASHED[self.table]
        target = self.build.partition(self.table)
        self.writing = self.thread.submit(copy_into, self.connection, target, columns, rows.to_batches())

    def wait(self) -> None:
        self.written += self.writing.result() if self.writing else 0
        self.writing = None


@dataclass
class _Tally:
    """What the partition holds, whatever was written."""

    keys: list[pa.Table] = field(default_factory=list)
    profiles: list[pa.Table] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    credits: Credits = field(default_factory=Counter)

    def add(self, rows: Rows) -> None:
        # A copy, because a slice would keep the whole converted batch in memory.
        self.keys.append(rows.stored.select(held.COLUMNS).take(np.arange(len(rows.stored))))
        if rows.profiles is not None:
            self.profiles.append(rows.profiles)
        if len(rows.source):
            self.samples.append(take_sample(rows))
            self.credits += count_credits(rows.source)

    def keep(self, build: Build, opened: OpenFile, seconds: float) -> Receipt:
        keys = pa.concat_tables(self.keys)
        checksums = {
            table: str(pc.sum(keys[f"{table}_hash"].cast(pa.decimal128(38)), min_count=0).as_py()) for table in HASHED
        }

        def store(duck: Duck) -> Facts:
            duck.create(held.TABLE, keys)
            return {"samples": self.samples, "credits": [(*source, count) for source, count in self.credits.items()]}

        name = f"rows-{fingerprint(checksums, len(keys))}"
        held.artifacts_in(build.home).ensure(name, [held.TABLE], store)
        if self.profiles:
            profiles.keep(build.home, name, self.profiles)
        return Receipt(
            rows=len(keys), checksums=checksums, artifact=name, bytes_read=opened.source.bytes_read, seconds=seconds
        )


def _load(build: Build, number: int, tables: list[str]) -> Receipt:
    started, partition, tally = time.monotonic(), build.contract.partitions[number], _Tally()
    opened = OpenFile.open(partition.source)
    with duck_session(build.home) as duck, ExitStack() as stack:
        duck.run("places/macros")
        duck.run("places/derived/profile_macros")
        before = build.predecessor.partitions if build.predecessor else []
        unchanged = {table: held.HashSet(build.home, duck.scratch, table, before) for table in build.contract.patched}
        writers = [
            _Writer(
                build,
                table,
                stack.enter_context(build.fenced()),
                unchanged.get(table),
                stack.enter_context(ThreadPoolExecutor(1)),
            )
            for table in tables
        ]
        for writer in writers:
            tune_for_bulk_work(writer.connection)
        area, with_profiles = Area.described_by(build.contract.area), build.contract.derived.needs_profiles
        for rows in read_rows(duck, opened, partition.row_groups, area, with_profiles=with_profiles):
            for writer in writers:
                writer.write(rows.stored)
            tally.add(rows)
        receipt = tally.keep(build, opened, round(time.monotonic() - started, 3))
        for writer in writers:
            writer.wait()
            build.checkpoint(writer.connection, number, writer.table, receipt)
    written = ", ".join(f"{writer.written:,} to {writer.table}" for writer in writers)
    log.info("Partition %d: %s places; wrote %s", number, f"{receipt.rows:,}", written)
    return receipt
