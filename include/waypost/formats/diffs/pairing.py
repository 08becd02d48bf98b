"""Pair the things of an old and a new feed, by one kind of key after another."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from waypost.formats.gtfs.encoded import Hashes, Rows


class Pairing:
    def __init__(self, old_count: int, new_count: int) -> None:
        # The positions of those that have no partner yet.
        self.old: Rows = np.arange(old_count, dtype=np.int32)
        self.new: Rows = np.arange(new_count, dtype=np.int32)
        # For each new one, its old partner or -1.
        self.partners = np.full(new_count, -1, np.int32)

    def by(self, old_keys: Hashes, new_keys: Hashes) -> int:
        """Returns how many pairs it made. Several with one key pair up in their order, and the key 0 never pairs."""
        if not (len(self.old) and len(self.new)):
            return 0
        (old_sorted, old), (new_sorted, new) = _numbered(old_keys, self.old), _numbered(new_keys, self.new)
        places = np.searchsorted(old_sorted, new_sorted).clip(max=len(old) - 1)
        is_found = (old_sorted[places] == new_sorted) & (new_keys[new] != 0)
        return self.add(old[places[is_found]], new[is_found])

    def in_place(self, old_keys: Hashes, new_keys: Hashes) -> None:
        """Spares `by` the sorting of what has kept its place."""
        count = min(len(self.old), len(self.new))
        old, new = self.old[:count], self.new[:count]
        is_same = old_keys[old] == new_keys[new]
        self.add(old[is_same], new[is_same])

    def by_each[Thing](
        self, old: Sequence[Thing], new: Sequence[Thing], *keys: Callable[[Thing], Hashable | None]
    ) -> None:
        for key in keys:
            sides = [np.zeros(len(things), np.uint64) for things in (old, new)]
            for hashes, things, free in zip(sides, (old, new), (self.old, self.new), strict=True):
                hashes[free] = [
                    0 if (found := key(things[one])) is None else hash(found) % 2**64 for one in free.tolist()
                ]
            self.by(*sides)

    def add(self, old: Any, new: Any) -> int:
        self.partners[new] = old
        self.old = self.old[~np.isin(self.old, old, kind="table")] if len(old) else self.old
        self.new = self.new[self.partners[self.new] < 0]
        return len(new)

    def pairs(self) -> list[tuple[int, int]]:
        return [(old, new) for new, old in enumerate(self.partners.tolist()) if old >= 0]


def _numbered(keys: Hashes, free: Rows) -> tuple[Hashes, Rows]:
    """Sorted, with each repeat of a key one higher than the one before."""
    # Sorting values is several times quicker than sorting positions, so each carries its position in its low bits.
    low = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys[free] & ~low
    packed |= free.astype(np.uint64)
    packed.sort()
    packed &= low
    rows = packed.astype(free.dtype)
    del packed
    keys = keys[rows]
    # Few keys differ only in those bits, and a stable sort is quick on what is nearly sorted.
    order = np.argsort(keys, kind="stable")
    keys, rows = keys[order], rows[order]
    if len(repeats := np.flatnonzero(keys[1:] == keys[:-1]) + 1):
        keys[repeats] += (repeats - np.searchsorted(keys, keys[repeats])).astype(np.uint64)
    return keys, rows
