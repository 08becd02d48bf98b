"""Rows kept aside as the file has them, to compare value by value with what Postgres returns.

Nothing here shares code with the conversion, so a fault in that shows as a difference.
"""

import json
from typing import Any

import pyarrow as pa
import shapely

from waypost.overture.schema import stored_names
from waypost.store.digests import fingerprint

Sample = dict[str, Any]


def take_sample(source: pa.RecordBatch, wanted: list[str] | None) -> Sample:
    """The row in the middle. Its geometry is kept as a hash, since a coastline takes megabytes."""
    nth = len(source) // 2
    names = [name for name in stored_names(source.schema, wanted) if name != "geometry"]
    values = {name: _plain(source[name][nth].as_py(), source[name].type) for name in names}
    return values | {"geometry": _digest(source["geometry"][nth].as_py())}


def _digest(wkb: bytes | str) -> str | None:
    shape = shapely.from_wkb(wkb, on_invalid="ignore")
    return None if shape is None else fingerprint(shape.geom_type, shapely.get_coordinates(shape).tobytes().hex())


def first_difference(sample: Sample, stored: dict[str, Any] | None) -> str | None:
    """The name of a column that differs."""
    if stored is None:
        return "id"
    values = stored | (stored["extra"] or {}) | {"geometry": _digest(stored["geometry"])}
    return next((name for name, value in sample.items() if not _same(value, values.get(name))), None)


_UNCOMPARED = "\0"


def _plain(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_map(kind):
        return {str(key).replace("\0", ""): _plain(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: _plain(value[field.name], field.type) for field in kind}
    if isinstance(value, list):
        return [_plain(item, kind.value_type) for item in value]
    if isinstance(value, str):
        return value.replace("\0", "")
    # Times, decimals and bytes are stored as text, whose spelling is DuckDB's.
    is_plain = pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)
    return value if is_plain and value == value and abs(value) != float("inf") else _UNCOMPARED


def _same(expected: Any, found: Any) -> bool:
    if isinstance(expected, dict) and isinstance(found, dict):
        return expected.keys() == found.keys() and all(_same(expected[key], found[key]) for key in expected)
    if isinstance(expected, list) and isinstance(found, list):
        return len(expected) == len(found) and all(map(_same, expected, found, strict=True))
    if isinstance(expected, float) and isinstance(found, int):
        return expected == float(found)
    if isinstance(found, str) and not isinstance(expected, str | None):
        # A column that began as text, or with no values, holds a later release's values as their JSON.
        return _same(expected, json.loads(found))
    return expected in (found, _UNCOMPARED)
