"""A batch's geometries: which of them belong to the area, and their bytes for PostGIS."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.overture.area import Area, Degrees, Mask
from waypost.overture.columns import BOX_SIDES
from waypost.overture.schema import is_box
from waypost.store.copy import packed

_WKB_POINT_BYTES = 21
# By byte order. Overture writes big-endian, and most tools that rewrite its files little-endian.
_POINT_HEADERS = {">": np.void(b"\x00\x00\x00\x00\x01"), "<": np.void(b"\x01\x01\x00\x00\x00")}


@dataclass(frozen=True)
class Located:
    inside: Mask
    wkb: pa.Array
    # Of points alone.
    position: tuple[Degrees, Degrees] | None = None


def locate(batch: pa.RecordBatch, area: Area, as_points: bool) -> Located:
    """Raises ValueError for what is not WKB. A row without a geometry is in no area."""
    import shapely

    try:
        wkb = getattr(batch["geometry"], "storage", batch["geometry"]).cast(pa.binary())
        if as_points:
            lon, lat = _positions(wkb)
            points = packed([np.full(len(lon), _POINT_HEADERS["<"]), lon.astype("<f8"), lat.astype("<f8")])
            return Located(area.contains(lon, lat), points, (lon, lat))
        meets = area.meets(lambda wanted: wkb.filter(wanted).to_numpy(zero_copy_only=False), bounds_of(batch))
        return Located(meets & wkb.is_valid().to_numpy(zero_copy_only=False), wkb)
    except (pa.ArrowException, TypeError, shapely.errors.ShapelyError) as error:
        raise ValueError(error) from None


def bounds_of(batch: pa.RecordBatch) -> list[Degrees]:
    """West, south, east and north, as `bbox` has them, or NaN."""
    if "bbox" not in batch.schema.names or not is_box(batch["bbox"].type):
        return [np.full(len(batch), np.nan)] * 4
    sides = (pc.struct_field(batch["bbox"], side).cast(pa.float64()) for side in BOX_SIDES)
    return [side.to_numpy(zero_copy_only=False) for side in sides]


def _positions(wkb: pa.Array) -> tuple[Degrees, Degrees]:
    if not wkb.null_count and pc.all(pc.equal(pc.binary_length(wkb), _WKB_POINT_BYTES)).as_py():
        fixed = wkb.cast(pa.binary(_WKB_POINT_BYTES))
        for order, header in _POINT_HEADERS.items():
            layout = [("header", "V5"), ("lon", f"{order}f8"), ("lat", f"{order}f8")]
            points = np.frombuffer(fixed.buffers()[1], layout, len(fixed), fixed.offset * _WKB_POINT_BYTES)
            if (points["header"] == header).all():
                return points["lon"].astype(float), points["lat"].astype(float)
    import shapely

    bounds = shapely.bounds(shapely.centroid(shapely.from_wkb(wkb.to_numpy(zero_copy_only=False))))
    return bounds[:, 0], bounds[:, 1]
