"""Measure how full a release's columns are, and where its features lie."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.overture.plan import Contents
from waypost.overture.schema import stored_names

# Positions are sampled, since parsing every shape would cost more than loading it.
_SAMPLED = 256
_BANDS_A_DEGREE = 4
# What users query by name, though the struct around it may be full without it.
_FIELDS = {"names": "primary"}


def measure(batch: pa.RecordBatch, wanted: list[str] | None) -> Contents:
    import shapely

    filled = {
        name: _filled(batch[name]) for name in stored_names(batch.schema, wanted) if name not in ("id", "geometry")
    }
    for name, field in _FIELDS.items():
        if name in filled and pa.types.is_struct(batch[name].type) and field in batch[name].type.names:
            filled[f"{name}.{field}"] = _filled(pc.struct_field(batch[name], field))

    rows = np.arange(0, len(batch), -(-len(batch) // _SAMPLED))
    shapes = shapely.from_wkb(batch["geometry"].take(rows).to_numpy(zero_copy_only=False), on_invalid="ignore")
    corners, weight = np.nan_to_num(shapely.bounds(shapes)[:, :2], posinf=0, neginf=0), len(batch) / len(rows)
    bands = np.floor(corners * _BANDS_A_DEGREE).astype(int) / _BANDS_A_DEGREE
    longitudes, latitudes = ({f"{band:g}": count * weight for band, count in Counter(side).items()} for side in bands.T)
    return Contents(
        filled=filled,
        longitudes=longitudes,
        latitudes=latitudes,
        at_zero=weight * int((abs(corners) < 0.01).all(axis=1).sum()),
        positions=weight * len(np.unique(corners, axis=0)),
    )


def total(parts: Iterable[Contents]) -> Contents:
    sums: dict[str, Any] = {"filled": Counter(), "longitudes": Counter(), "latitudes": Counter()}
    at_zero = positions = 0.0
    for part in parts:
        for name, counts in sums.items():
            counts.update(getattr(part, name))
        at_zero, positions = at_zero + part.at_zero, positions + part.positions
    rounded = {name: {key: round(count) for key, count in counts.items()} for name, counts in sums.items()}
    return Contents(**rounded, at_zero=round(at_zero), positions=round(positions))


def _filled(values: pa.Array) -> int:
    """How many say something. A struct of nulls, an empty list and an empty text do not."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        is_blank = _has_length(values.dictionary) and pc.any(pc.equal(pc.binary_length(values.dictionary), 0)).as_py()
        return _filled(values.dictionary_decode() if is_blank else values.indices)
    if pa.types.is_struct(kind):
        return max(map(_filled, values.flatten()), default=0)
    if pa.types.is_map(kind):
        return int(np.count_nonzero(np.diff(values.offsets.to_numpy())))
    if hasattr(kind, "value_type"):
        return min(_positive(pc.list_value_length(values)), _filled(pc.list_flatten(values)))
    return _positive(pc.binary_length(values)) if _has_length(values) else len(values) - int(values.null_count)


def _has_length(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def _positive(lengths: pa.Array) -> int:
    return int(pc.greater(lengths, 0).true_count)
