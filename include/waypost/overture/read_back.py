"""Rows kept aside as the file has them, to compare value by value with what Postgres returns.

Nothing here shares code with the conversion, so a fault in that shows as a difference.
"""

from typing import Any

import pyarrow as pa

from waypost.overture.rows import Rows

Sample = dict[str, Any]


def take_sample(rows: Rows) -> Sample:
    nth = len(rows.source) // 2
    values = {field.name: _plain(rows.source[field.name][nth].as_py(), field.type) for field in rows.source.schema}
    return values | {"geometry": [float(rows.lon[nth]), float(rows.lat[nth])]}


def first_difference(sample: Sample, stored: dict[str, Any] | None) -> str | None:
    """The name of a column that differs."""
    if stored is None:
        return "id"
    values = stored | (stored["extra"] or {})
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
    is_plain = pa.types.is_boolean(kind) or pa.types.is_signed_integer(kind) or pa.types.is_floating(kind)
    return value if is_plain and value == value and abs(value) != float("inf") else _UNCOMPARED


def _same(expected: Any, found: Any) -> bool:
    if isinstance(expected, dict) and isinstance(found, dict):
        return expected.keys() == found.keys() and all(_same(expected[key], found[key]) for key in expected)
    if isinstance(expected, list) and isinstance(found, list):
        return len(expected) == len(found) and all(map(_same, expected, found))
    if isinstance(expected, float) and isinstance(found, int):
        return expected == float(found)
    return expected in (found, _UNCOMPARED)
