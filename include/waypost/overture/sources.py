"""A batch's `sources`, with the shape that each entry has."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waypost.overture.schema import in_name_order
from waypost.overture.shapes import STAMPS, Shape
from waypost.store.duck import Duck, quoted
from waypost.store.value_hashes import Hashes, hash_lists, hash_structs, hash_values


class Sources:
    def __init__(self, lists: pa.Array, shapes: Sequence[Shape]) -> None:
        self.lists, self.shapes = lists, shapes
        offsets = lists.offsets.to_numpy()
        self.entries = lists.values[offsets[0] : offsets[-1]]
        self.fields = {field.name: hash_values(self.entries.field(field.name)) for field in self.entries.type}
        # Counted from one. Zero is for an entry that has none.
        self.shape: NDArray[np.uint64] = np.zeros(len(self.entries), np.uint64)
        unmatched = self.entries.is_valid().to_numpy(zero_copy_only=False)
        for number, shape in enumerate(shapes, 1):
            if shape.fields == sorted(self.fields):
                matches = unmatched.copy()
                for name, value in shape.constants.items():
                    matches &= self.fields[name] == _hash_of(value)
                self.shape[matches] = number
                unmatched &= ~matches

    def hashes(self) -> Hashes:
        """They change only if what is stored does, so they leave out the stamps that are in a shape."""
        fields = self.fields | {"#shape": self.shape}
        for name in self.fields.keys() & STAMPS:
            varies = np.array([True, *(name not in shape.constants for shape in self.shapes)])
            fields[name] = fields[name] * varies[self.shape.view(np.int64)]
        return hash_lists(self.lists, hash_structs(self.entries, fields))

    def format_strings(self, duck: Duck) -> pa.Array:
        types = {field.name: in_name_order(field.type) for field in self.entries.type}
        cases, first = [], 1
        for number, shape in enumerate(self.shapes, 1):
            varying = [name for name in shape.fields if name not in shape.constants]
            if (self.shape == number).any():
                parts = [
                    f"'%{first + nth}$s', {_json(f'entry.{quoted(name)}', types[name])}"
                    for nth, name in enumerate(varying)
                ]
                cases.append(f"WHEN {number} THEN concat({', '.join([*parts, repr(f'%{first + len(varying)}$s')])})")
            first += len(varying) + 1
        whole = _json("entry", in_name_order(self.entries.type))
        duck.connection.register("entries", pa.table({"entry": self.entries, "shape": self.shape}))
        text = f"CASE shape {' '.join(cases)} ELSE {whole} END" if cases else whole
        texts = duck.arrow(f"SELECT {text} FROM entries").column(0).combine_chunks()
        offsets = pc.subtract(self.lists.offsets, self.lists.offsets[0]).cast(pa.int32())
        joined = pc.binary_join(pa.ListArray.from_arrays(offsets, texts, mask=self.lists.is_null()), ",")
        return pc.binary_join_element_wise("[", joined, "]", "")


def _json(expression: str, kind: str) -> str:
    text = f"to_json({expression}::{kind})::VARCHAR"
    return f"coalesce({text if kind == 'DOUBLE' else f'unformatted({text})'}, 'null')"


@cache
def _hash_of(value: str | float | None) -> np.uint64:
    return np.uint64(hash_values(pa.array([value]))[0])
