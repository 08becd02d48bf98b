"""A batch's `sources`, with the shape that each entry has."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waypost.overture.schema import in_name_order
from waypost.overture.shapes import STAMPS, Shape, phrase_numbers
from waypost.store.duck import Duck, quoted
from waypost.store.value_hashes import Hashes, hash_lists, hash_structs, hash_values

_PLAIN_BYTES = bytes(set(range(32, 256)) - set(b'"\\%'))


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
        given, cases = {"#shape": self.shape}, []
        values: dict[str, str] = {}
        for number, (shape, phrases) in enumerate(zip(self.shapes, phrase_numbers(self.shapes), strict=True), 1):
            varying = [name for name in shape.fields if name not in shape.constants]
            if (self.shape == number).any():
                for name in set(varying) - values.keys():
                    given[name] = self.entries.field(name)
                    values[name] = _json(name, self.entries.field(name))
                parts = [f"'%{phrases[nth]}$s', {values[name]}" for nth, name in enumerate(varying)]
                cases.append(f"WHEN {number} THEN concat({', '.join([*parts, repr(f'%{phrases[-1]}$s')])})")
        if not (len(self.shape) and self.shape.all()):
            given["#entry"] = self.entries
            cases.append(f"WHEN 0 THEN {_json('#entry', self.entries)}")
        duck.connection.register("entries", pa.table(given))
        texts = duck.arrow(f'SELECT CASE "#shape" {" ".join(cases)} END FROM entries').column(0).combine_chunks()
        offsets = pc.subtract(self.lists.offsets, self.lists.offsets[0]).cast(pa.int32())
        joined = pc.binary_join(pa.ListArray.from_arrays(offsets, texts, mask=self.lists.is_null()), ",")
        return pc.binary_join_element_wise("[", joined, "]", "")


def _json(name: str, values: pa.Array) -> str:
    """Most texts only need quotes around them, which is several times quicker."""
    texts, column = getattr(values, "dictionary", values), quoted(name)
    if pa.types.is_string(texts.type) and not bytes(texts.buffers()[2] or b"").translate(None, _PLAIN_BYTES):
        return f"""coalesce('"' || {column} || '"', 'null')"""
    text = f"to_json({column}::{in_name_order(values.type)})::VARCHAR"
    return f"coalesce({text if pa.types.is_floating(values.type) else f'unformatted({text})'}, 'null')"


@cache
def _hash_of(value: str | float | None) -> np.uint64:
    return np.uint64(int(hash_values(pa.array([value]))[0]))
