"""Load one partition: all its rows into a reloaded table, and those whose hash is new into a patched one."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.compute as pc

from waypost.errors import BadInputError
from waypost.lifecycle.drafts import Receipt, checkpoint
from waypost.overture import links, row_keys
from waypost.overture.area import Area
from waypost.overture.columns import BOOKKEEPING, stored_columns
from waypost.overture.credits import Credits, count_credits
from waypost.overture.load import Load
from waypost.overture.parquet_files import OpenFile, refetching
from waypost.overture.read_back import Sample, take_sample
from waypost.overture.rows import Rows, prepared, read_inside
from waypost.overture.tables import FEATURES
from waypost.paths import Home
from waypost.store.artifacts import Facts
from waypost.store.bulk import tune_for_bulk_work
from waypost.store.copy import copy_into
from waypost.store.database import Connection
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck, duck_session
from waypost.store.layout import Column

log = logging.getLogger(__name__)

_KEYS = [Column("id", "text"), Column("geometry", "geometry")]


@dataclass(frozen=True)
class Byproduct:
    """A table that others need of each batch, made in the same pass over the files."""

    macros: str
    # Given the file's columns.
    query: Callable[[set[str]], str]
    # Given the name of the rows' artifact. Returns that of its own.
    keep: Callable[[Home, str, list[pa.Table]], str]


def load_partition(load: Load, number: int, byproduct: Byproduct | None) -> Receipt:
    """Its rows commit with their checkpoint, and one that has a checkpoint is not written again."""
    with load.alone("partition", number):
        if (receipt := load.receipts(FEATURES).get(number)) is None:
            return refetching(partial(_load, load, number, byproduct))
        log.info("Partition %d is loaded already.", number)
        return receipt


@dataclass
class _Writer:
    """Writes on a thread of its own, so that Postgres works while the next batch is read."""

    load: Load
    connection: Connection
    thread: ThreadPoolExecutor
    writing: Future[int] | None = None
    rows: int = 0
    # Of the texts, for Postgres to count again.
    bytes: int = 0

    def write(self, rows: pa.Table) -> None:
        constants = {"generation": self.load.stored_in[FEATURES], "valid_from": self.load.id}
        for name, value in constants.items():
            rows = rows.append_column(name, pa.array(np.full(len(rows), value, np.int32)))
        known = BOOKKEEPING + _KEYS + stored_columns(self.load.plan.form.columns)
        columns = [one for one in known if one.name in rows.column_names and rows[one.name].null_count < len(rows)]
        self.bytes += sum(pc.sum(pc.binary_length(rows[one.name])).as_py() for one in columns if one.type == "text")
        self.wait()
        self.writing = self.thread.submit(copy_into, self.connection, self.load.child(), columns, rows.to_batches())

    def wait(self) -> None:
        self.rows += self.writing.result() if self.writing else 0
        self.writing = None


@dataclass
class _Tally:
    """What the partition holds, whatever was written."""

    keys: list[pa.Table] = field(default_factory=list)
    sides: list[pa.Table] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    credits: Credits = field(default_factory=Counter)

    def add(self, rows: Rows, wanted: list[str] | None) -> None:
        self.keys.append(rows.keys)
        if rows.side is not None:
            self.sides.append(rows.side)
        for batch in filter(len, rows.source.to_batches()):
            self.samples.append(take_sample(batch, wanted))
            self.credits += count_credits(batch)

    def keep(self, load: Load, byproduct: Byproduct | None) -> Receipt:
        keys = pa.concat_tables(self.keys)
        checksum = str(pc.sum(keys["hash"].cast(pa.decimal128(38)), min_count=0).as_py())
        facts = {"samples": self.samples, "credits": [(*source, count) for source, count in self.credits.items()]}

        def store(duck: Duck) -> Facts:
            duck.connection.register(row_keys.TABLE, keys)
            return facts

        name = f"rows-{fingerprint(checksum, len(keys), facts)}"
        load.artifacts.ensure(name, [row_keys.TABLE], store)
        artifacts = [name, byproduct.keep(load.home, name, self.sides)] if byproduct and self.sides else [name]
        return {"rows": len(keys), "checksums": {FEATURES: checksum}, "artifact": name, "artifacts": artifacts}


def _load(load: Load, number: int, byproduct: Byproduct | None) -> Receipt:
    started, plan, tally = time.monotonic(), load.plan, _Tally()
    partition = plan.partitions[number]
    opened = OpenFile.open(links.files_of(load.config, plan, [partition])[0])
    with (
        duck_session(load.home) as duck,
        _explained(opened),
        load.fenced() as connection,
        ThreadPoolExecutor(1) as thread,
    ):
        duck.run("overture/macros")
        if byproduct:
            duck.run(byproduct.macros)
        unchanged = (
            row_keys.HashSet(load.artifacts, duck.scratch, load.before) if plan.patched and load.before else None
        )
        tune_for_bulk_work(connection)
        writer = _Writer(load, connection, thread)
        batches = read_inside(opened, partition.row_groups, Area.described_by(plan.area), plan.form)
        for rows in prepared(duck, batches, plan.form, unchanged, byproduct.query if byproduct else None):
            if rows.stored is not None:
                writer.write(rows.stored)
            tally.add(rows, plan.form.wanted)
        receipt = tally.keep(load, byproduct) | {"bytes_read": opened.source.bytes_read, "bytes_written": writer.bytes}
        writer.wait()
        receipt["seconds"] = round(time.monotonic() - started, 3)
        checkpoint(connection, load.id, FEATURES, receipt, number)
    log.info("Partition %d: %s rows, %s of them written", number, f"{receipt['rows']:,}", f"{writer.rows:,}")
    return receipt


@contextmanager
def _explained(opened: OpenFile) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if not (error.diag.context or "").endswith("geometry"):
            raise
        raise BadInputError(f"PostGIS refuses a geometry of {opened.file.name}: {error.diag.message_primary}") from None
