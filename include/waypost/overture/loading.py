"""Load one partition: all its rows into a new table, and those whose hash is new into a patched one."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from waypost.lifecycle.drafts import Receipt, checkpoint
from waypost.overture import contents, links, row_keys
from waypost.overture.area import Area
from waypost.overture.credits import Credits, count_credits
from waypost.overture.load import Load
from waypost.overture.parquet_files import OpenFile, refetching
from waypost.overture.plan import Contents, Form
from waypost.overture.read_back import Sample, take_sample
from waypost.overture.rows import gathered, read_inside
from waypost.overture.schema import stored_names
from waypost.overture.tables import FEATURES
from waypost.overture.writing import encoded, write
from waypost.paths import Home
from waypost.store.artifacts import Facts
from waypost.store.bulk import ahead, tune_for_bulk_work
from waypost.store.digests import fingerprint
from waypost.store.duck import MAX_THREADS, Duck, duck_session

log = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class _Hashed:
    source: pa.Table
    keys: pa.Table
    # The rows to write, with `#hash`.
    new: pa.Table
    side: pa.Table | None


@dataclass
class _Tally:
    """What the partition holds, whatever was written."""

    keys: list[pa.Table] = field(default_factory=list)
    sides: list[pa.Table] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    contents: list[Contents] = field(default_factory=list)
    credits: Credits = field(default_factory=Counter)

    def add(self, rows: _Hashed, wanted: list[str] | None) -> None:
        self.keys.append(rows.keys)
        if rows.side is not None:
            self.sides.append(rows.side)
        for batch in filter(len, rows.source.to_batches()):
            self.samples.append(take_sample(batch, wanted))
            self.contents.append(contents.measure(batch, wanted))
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
        receipt = {"rows": len(keys), "checksums": {FEATURES: checksum}, "artifact": name, "artifacts": artifacts}
        return receipt | {"contents": contents.total(self.contents).model_dump()}


def _load(load: Load, number: int, byproduct: Byproduct | None) -> Receipt:
    started, plan, tally = time.monotonic(), load.plan, _Tally()
    partition, workers = plan.partitions[number], min(os.cpu_count() or 1, MAX_THREADS)
    opened = OpenFile.open(links.files_of(load.config, plan, [partition])[0])
    with duck_session(load.home) as duck, load.fenced() as connection, ThreadPoolExecutor(workers) as pool:
        # Each worker has a query of its own.
        duck.execute("SET threads = 1")
        for macros in ("overture/macros", *([byproduct.macros] if byproduct else ())):
            duck.run(macros)
        unchanged = (
            row_keys.HashSet(load.artifacts, duck.scratch, load.before) if plan.patched and load.before else None
        )
        read = gathered(read_inside(opened, partition.row_groups, Area.described_by(plan.area), plan.form))
        kept: list[Future[Receipt]] = []

        def new_rows() -> Iterator[pa.RecordBatch]:
            for rows in ahead(pool, partial(_hash, duck, plan.form, unchanged, byproduct), read, workers):
                tally.add(rows, plan.form.wanted)
                yield from filter(len, rows.new.to_batches())
            kept.append(pool.submit(tally.keep, load, byproduct))

        tune_for_bulk_work(connection)
        ready = ahead(pool, partial(encoded, load, duck), gathered(new_rows()), workers)
        written, size = write(connection, load, opened.file.name, ready)
        receipt = kept[0].result() | {"bytes_read": opened.source.bytes_read, "bytes_written": size}
        receipt["seconds"] = round(time.monotonic() - started, 3)
        checkpoint(connection, load.id, FEATURES, receipt, number)
    log.info("Partition %d: %s rows, %s of them written", number, f"{receipt['rows']:,}", f"{written:,}")
    return receipt


def _hash(
    duck: Duck, form: Form, unchanged: row_keys.HashSet | None, byproduct: Byproduct | None, source: pa.Table
) -> _Hashed:
    names, side = stored_names(source.schema, form.wanted), None
    batches = source.to_batches() or [pa.RecordBatch.from_pylist([], source.schema)]
    keys = pa.concat_tables(row_keys.keys_of(batch, form) for batch in batches)
    new = source.select(names).append_column("#hash", keys["hash"])
    if unchanged:
        new = new.filter(unchanged.lacks(keys["hash"].to_numpy()))
    if byproduct:
        with duck.beside() as own:
            own.connection.register("batch", source)
            side = own.arrow(byproduct.query(set(names)))
    return _Hashed(source, keys, new, side)
