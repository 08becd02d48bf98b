"""From a release file's rows to the stored ones: those inside the area, with nested values as JSON and two hashes."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.overture.area import Area, Degrees
from waypost.overture.parquet_files import BATCH_ROWS, DamagedError, OpenFile
from waypost.overture.schema import added_columns, fields_of, in_name_order
from waypost.overture.tables import HASHED, hashed_text
from waypost.store.copy import packed
from waypost.store.duck import MAX_THREADS, Duck, quoted
from waypost.store.layout import Column

_WKB_POINT_BYTES = 21
# By byte order. Overture writes big-endian, and most tools that rewrite its files little-endian.
_POINT_HEADERS = {">": np.void(b"\x00\x00\x00\x00\x01"), "<": np.void(b"\x01\x01\x00\x00\x00")}
_POINT_4326_HEADER = np.void(b"\x01\x01\x00\x00\x20" + (4326).to_bytes(4, "little"))


@dataclass(frozen=True)
class Rows:
    # As the file has them, but for `geometry`, which is `lon` and `lat`.
    source: pa.RecordBatch
    lon: Degrees
    lat: Degrees
    # The columns of both tables, with `core_hash` and `detail_hash`.
    stored: pa.Table
    # What the caller asked to be made of the same batch.
    side: pa.Table | None


def read_rows(
    duck: Duck,
    opened: OpenFile,
    row_groups: Sequence[int],
    area: Area,
    limit: int | None = None,
    side_query: Callable[[set[str]], str] | None = None,
) -> Iterator[Rows]:
    """In file order, or just the first `limit` rows. A few batches are converted ahead, while the caller writes."""
    schema = opened.parquet.schema_arrow
    query = _conversion(schema)
    columns = {"id", "geometry", *(field.name for field in fields_of(schema))}
    workers = min(os.cpu_count() or 1, MAX_THREADS)

    def convert(batch: pa.RecordBatch) -> Rows:
        lon, lat = _positions(batch["geometry"], opened)
        inside = area.contains(lon, lat) & batch["id"].is_valid().to_numpy(zero_copy_only=False)
        source = batch.drop_columns("geometry")
        if not inside.all():
            source, lon, lat = source.filter(inside), lon[inside], lat[inside]
        points = packed([np.full(len(lon), _POINT_4326_HEADER), lon.astype("<f8"), lat.astype("<f8")])
        with duck.connection.cursor() as cursor:
            located = source.append_column("geometry", points)
            located = located.append_column("#lon", pa.array(lon)).append_column("#lat", pa.array(lat))
            cursor.register("batch", pa.Table.from_batches([located]))
            side = cursor.sql(side_query(columns)).to_arrow_table() if side_query else None
            return Rows(source, lon, lat, cursor.sql(query).to_arrow_table(), side)

    with ThreadPoolExecutor(workers) as pool:
        ahead: deque[Future[Rows]] = deque()
        for batch in islice(opened.batches(row_groups, sorted(columns), limit or BATCH_ROWS), 1 if limit else None):
            ahead.append(pool.submit(convert, batch))
            if len(ahead) > workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _conversion(schema: pa.Schema) -> str:
    types = {field.name: field.type for field in fields_of(schema)}

    def ordered(name: str) -> str:
        return f"{quoted(name)}::{in_name_order(types[name])}"

    def value_of(column: Column) -> str:
        if column.name == "name":
            has_primary = "names" in types and pa.types.is_struct(types["names"]) and "primary" in types["names"].names
            return 'storable_text(names."primary"::VARCHAR)' if has_primary else "NULL::VARCHAR"
        if column.name == "extra":
            fields = ", ".join(f"{quoted(name)} := {ordered(name)}" for name in added_columns(schema))
            return f"to_json(struct_pack({fields}))::VARCHAR" if fields else "NULL::VARCHAR"
        if column.type == "geometry":
            return column.name
        if column.type == "json":
            return f"to_json({ordered(column.name)})::VARCHAR" if column.name in types else "NULL::VARCHAR"
        value = f"{column.name if column.name in types else 'NULL'}::{column.type}"
        return f"storable_text({value})" if column.type == "text" else value

    columns = {column.name: column for table in HASHED.values() for column in table}.values()
    values = ", ".join(f"{value_of(column)} AS {column.name}" for column in columns)
    cleaned = ", ".join(f"storable_json({column.name}) AS {column.name}" for column in columns if column.type == "json")
    hashes = ", ".join(f"row_hash({hashed_text(table, 'duckdb')}) AS {table}_hash" for table in HASHED)
    return f"SELECT *, {hashes} FROM (SELECT * REPLACE ({cleaned}) FROM (SELECT {values} FROM batch))"


def _positions(geometry: pa.Array, opened: OpenFile) -> tuple[Degrees, Degrees]:
    """NaN without a geometry, which is in no area."""
    wkb = getattr(geometry, "storage", geometry)
    try:
        if not wkb.null_count and pc.all(pc.equal(pc.binary_length(wkb), _WKB_POINT_BYTES)).as_py():
            fixed = wkb.cast(pa.binary(_WKB_POINT_BYTES))
            for order, header in _POINT_HEADERS.items():
                layout = [("header", "V5"), ("lon", f"{order}f8"), ("lat", f"{order}f8")]
                points = np.frombuffer(fixed.buffers()[1], layout, len(fixed), fixed.offset * _WKB_POINT_BYTES)
                if (points["header"] == header).all():
                    return points["lon"].astype(float), points["lat"].astype(float)
        return _positions_of_any(wkb)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise DamagedError(opened.file, f"its geometry is not WKB ({error}).") from None


def _positions_of_any(wkb: pa.Array) -> tuple[Degrees, Degrees]:
    import shapely

    try:
        bounds = shapely.bounds(shapely.centroid(shapely.from_wkb(wkb.to_numpy(zero_copy_only=False))))
    except shapely.errors.ShapelyError as error:
        raise ValueError(error) from None
    return bounds[:, 0], bounds[:, 1]
