"""A feed's file in memory as small integer codes. Parsing and hashing then cost by the distinct values."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from waypost.formats.gtfs import cells
from waypost.formats.gtfs.canonical import tagged_cells
from waypost.formats.gtfs.reader import Feed

Hashes = NDArray[np.uint64]
Rows = NDArray[np.signedinteger[Any]]

_BATCHES_AT_ONCE = 16


@dataclass(frozen=True)
class Column:
    # The distinct texts. An empty cell is the null among them.
    values: pa.Array
    codes: NDArray[Any]

    def mapped(self, of_values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(of_values[self.codes])

    def text(self, row: int) -> Any:
        return self.values[int(self.codes[row])].as_py()

    def texts(self, rows: Any = slice(None)) -> pa.Array:
        return self.values.take(self.codes[rows])

    def rows_in(self, other: Column) -> Rows:
        """For each of its values, the first row of `other` that has it, or -1."""
        first = np.full(len(other.values) + 1, -1)
        first[other.codes[::-1]] = np.arange(len(other.codes))[::-1]
        return np.asarray(first[pc.index_in(self.values, other.values, skip_nulls=True).fill_null(-1).to_numpy()])


@dataclass
class Encoded:
    rows: int = 0
    # Only those that have a value somewhere.
    columns: dict[str, Column] = field(default_factory=dict)
    _hashes: dict[tuple[str, bool, str | None], Hashes] = field(default_factory=dict)

    @staticmethod
    def of(table: pa.Table) -> Encoded:
        filled = (name for name in table.column_names if table[name].null_count < table.num_rows)
        return Encoded(table.num_rows, {name: _encoded(table[name].combine_chunks()) for name in filled})

    def __getitem__(self, name: str) -> Column:
        return self.columns.get(name) or Column(pa.nulls(1, pa.string()), np.zeros(self.rows, np.uint8))

    def records(self, *names: str) -> Iterator[tuple[Any, ...]]:
        return zip(*(self[name].texts().to_pylist() for name in names), strict=True)

    def integers(self, name: str, empty: int = -1) -> NDArray[np.int32]:
        """A column of whole numbers, times in seconds, or dates as ordinals."""
        column = self[name]
        return column.mapped(cells.typed(name, column.values).fill_null(empty).to_numpy())

    def take(self, rows: Any) -> Encoded:
        columns = {name: Column(one.values, one.codes[rows]) for name, one in self.columns.items()}
        return Encoded(len(rows), columns)

    def summed(self, names: Iterable[str], known: Collection[str], defaults: dict[str, str]) -> Hashes:
        """A hash of these cells for each row. It is the same where they mean the same, as for the fingerprint."""
        total = np.zeros(self.rows, np.uint64)
        for name in self.columns.keys() & names:
            column = self.columns[name]
            if (rule := (name, name in known, defaults.get(name))) not in self._hashes:
                self._hashes[rule] = hashes_of(tagged_cells(name, column.values, *rule[1:]))
            total += column.mapped(self._hashes[rule])
        return total

    def sort_by_trip(self) -> Rows:
        """Sort stop times by trip. Returns the row at which each trip starts."""
        trips, sequence = self["trip_id"].codes, self.integers("stop_sequence", 0)
        if (trips[1:] < trips[:-1]).any() or ((trips[1:] == trips[:-1]) & (sequence[1:] < sequence[:-1])).any():
            order = np.argsort((trips.astype(np.int64) << 32) + sequence, kind="stable")
            for name, column in self.columns.items():
                self.columns[name] = Column(column.values, column.codes[order])
        trips = self["trip_id"].codes
        return np.flatnonzero(np.concatenate([[self.rows > 0], trips[1:] != trips[:-1]]))


def read_encoded(feed: Feed, name: str, wanted: Callable[[str], bool] = lambda _: True) -> Encoded:
    """A file's rows. There are none if the file is absent, blank or no table."""
    if name not in feed.files:
        return Encoded()
    with feed.table(name) as table:
        if table is None:
            return Encoded()
        parts: dict[str, list[Column]] = {column: [] for column in table.columns if wanted(column)}
        rows, batches = 0, table.batches()
        while some := list(islice(batches, _BATCHES_AT_ONCE)):
            rows += sum(len(batch[0]) for batch in some)
            for column, pieces in zip(table.columns, zip(*some, strict=True), strict=True):
                if column in parts:
                    parts[column].append(_encoded(pa.concat_arrays(pieces)))
    joined = {}
    for column in list(parts) if rows else ():
        joined[column] = _joined(parts.pop(column))
        pa.default_memory_pool().release_unused()
    return Encoded(rows, {column: one for column, one in joined.items() if one.values.null_count < len(one.values)})


def hashes_of(values: pa.Array) -> Hashes:
    """Each value's hash, and 0 for a null."""
    found = np.zeros(len(values), np.uint64)
    present = values.drop_null().cast(pa.binary()).to_numpy(zero_copy_only=False)
    found[np.asarray(values.is_valid())] = np.fromiter(map(xxh3_64_intdigest, present), np.uint64, len(present))
    return found


def mixed(*parts: NDArray[Any] | int) -> Hashes:
    """One hash of several integers, in their order. Sums of these are equal only for equal sets."""
    total = np.zeros(np.shape(parts[0]), np.uint64)
    for part in parts:
        np.add(total, part, out=total, dtype=np.uint64, casting="unsafe")
        total ^= total >> 30
        total *= 0xBF58476D1CE4E5B9
        total ^= total >> 27
        total *= 0x94D049BB133111EB
        total += 1
    return total


def _encoded(texts: pa.Array) -> Column:
    if texts.null_count == len(texts):
        return Column(pa.nulls(1, pa.string()), np.zeros(len(texts), np.uint8))
    encoded = pc.dictionary_encode(texts, null_encoding="encode")
    return Column(encoded.dictionary, encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary))))


def _joined(parts: list[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    every = _encoded(pa.concat_arrays([part.values for part in parts]))
    maps = np.split(every.codes, np.cumsum([len(part.values) for part in parts])[:-1])
    return Column(every.values, np.concatenate([part.mapped(own) for part, own in zip(parts, maps, strict=True)]))
