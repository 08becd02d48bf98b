"""From a release file's rows to the stored ones: those inside the area, with nested values as JSON, and hashes."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from waypost.overture.area import Area
from waypost.overture.conversion import convert
from waypost.overture.geometries import locate
from waypost.overture.parquet_files import BATCH_BYTES, BATCH_ROWS, DamagedError, OpenFile
from waypost.overture.plan import Form
from waypost.overture.row_keys import HashSet, keys_of
from waypost.overture.schema import fields_of, stored_names
from waypost.store.duck import MAX_THREADS, Duck


@dataclass(frozen=True)
class Rows:
    # As the file has them, with `sources` even if that is not wanted. Points have `#lon` and `#lat` too.
    source: pa.Table
    keys: pa.Table
    # The table's columns, with `hash`, for the rows that are to be written. None without any.
    stored: pa.Table | None
    # What the caller asked to be made of the same rows.
    side: pa.Table | None


def read_inside(
    opened: OpenFile, row_groups: Sequence[int], area: Area, form: Form, rows: int = BATCH_ROWS
) -> Iterator[pa.RecordBatch]:
    """The features of the form's type that belong to the area."""
    # A box spares parsing the geometry, sources must be credited, and some files hold several types.
    needed = {"bbox", "sources", "type"} & set(opened.parquet.schema_arrow.names)
    wanted = {field.name for field in fields_of(opened.parquet.schema_arrow, form.wanted)}
    for batch in opened.batches(row_groups, sorted({"id", "geometry"} | wanted | needed), rows):
        try:
            located = locate(batch, area, form.has_points)
        except ValueError as error:
            raise DamagedError(opened.file, f"its geometry is not WKB ({error}).") from None
        inside = pc.and_(located.inside, batch["id"].is_valid())
        if "type" in needed:
            inside = pc.and_(inside, pc.equal(batch["type"].cast(pa.string()), form.type).fill_null(True))
        source = batch.drop_columns(["geometry", *needed - wanted - {"sources"}]).append_column("geometry", located.wkb)
        for name, degrees in zip(("#lon", "#lat"), located.position or (), strict=False):
            source = source.append_column(name, pa.array(degrees))
        yield source.filter(inside) if inside.false_count else source


def prepared(
    duck: Duck,
    batches: Iterator[pa.RecordBatch],
    form: Form,
    unchanged: HashSet | None,
    side_query: Callable[[set[str]], str] | None,
) -> Iterator[Rows]:
    """In order. A few are prepared ahead, while the caller writes."""

    def prepare(some: list[pa.RecordBatch]) -> Rows:
        source = pa.Table.from_batches(some)
        kept = source.select(stored_names(source.schema, form.wanted))
        keys = pa.concat_tables(keys_of(batch, form) for batch in some)
        hashes, stored, side = keys["hash"], None, None
        if unchanged:
            is_new = unchanged.lacks(hashes.to_numpy())
            kept, hashes = kept.filter(is_new), hashes.filter(is_new)
        with duck.beside() as own:
            if len(kept):
                stored = convert(own, kept, form).append_column("hash", hashes)
            if side_query:
                own.connection.register("batch", source)
                side = own.arrow(side_query(set(kept.column_names)))
        return Rows(source, keys, stored, side)

    workers = min(os.cpu_count() or 1, MAX_THREADS)
    with ThreadPoolExecutor(workers) as pool:
        ahead: deque[Future[Rows]] = deque()
        for some in _gathered(batches):
            ahead.append(pool.submit(prepare, some))
            if len(ahead) > workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Planning a query takes as long as converting a few thousand rows."""
    some: list[pa.RecordBatch] = []
    for batch in batches:
        some.append(batch)
        if sum(map(len, some)) >= BATCH_ROWS or sum(one.get_total_buffer_size() for one in some) >= BATCH_BYTES:
            yield some
            some = []
    if some:
        yield some
