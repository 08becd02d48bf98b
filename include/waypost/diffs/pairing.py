"""Pair the things of an old and a new feed, by one kind of key after another."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from waypost.gtfs.encoded import Hashes, Rows

Thing = TypeVar("Thing")


class Pairing:
    def __init__(self, old_count: int, new_count: int) -> None:
        # The positions of those that have no partner yet.
        self.old, self.new = np.arange(old_count), np.arange(new_count)
        # For each new one, its old partner or -1.
        self.partners = np.full(new_count, -1)

    def by(self, old_keys: Hashes, new_keys: Hashes) -> tuple[Rows, Rows]:
        """Returns the pairs that it made. Several with one key pair up in their order, and the key 0 never pairs."""
        if not (len(self.old) and len(self.new)):
            return self.old[:0], self.new[:0]
        (old_sorted, old), (new_sorted, new) = _numbered(old_keys, self.old), _numbered(new_keys, self.new)
        places = np.searchsorted(old_sorted, new_sorted).clip(max=len(old) - 1)
        is_found = (old_sorted[places] == new_sorted) & (new_keys[new] != 0)
        return self.add(old[places[is_found]], new[is_found])

    def by_each(self, old: Sequence[Thing], new: Sequence[Thing], *keys: Callable[[Thing], Hashable | None]) -> None:
        for key in keys:
            sides = [np.zeros(len(things), np.uint64) for things in (old, new)]
            for hashes, things, free in zip(sides, (old, new), (self.old, self.new), strict=True):
                hashes[free] = [
                    0 if (found := key(things[one])) is None else hash(found) % 2**64 for one in free.tolist()
                ]
            self.by(*sides)

    def add(self, old: Any, new: Any) -> tuple[Rows, Rows]:
        self.partners[new] = old
        self.old = self.old[~np.isin(self.old, old, kind="table")] if len(old) else self.old
        self.new = self.new[self.partners[self.new] < 0]
        return old, new

    def pairs(self) -> list[tuple[int, int]]:
        return [(old, new) for new, old in enumerate(self.partners.tolist()) if old >= 0]


def _numbered(keys: Hashes, free: Rows) -> tuple[Hashes, Rows]:
    """Sorted, with each repeat of a key one higher than the one before."""
    keys = keys[free]
    order = np.argsort(keys)
    keys = keys[order]
    is_repeat = np.concatenate([[False], keys[1:] == keys[:-1]])
    if is_repeat.any():
        places = np.arange(len(keys))
        firsts = np.maximum.accumulate(np.where(is_repeat, 0, places))
        order = order[np.lexsort((order, firsts))]
        keys += (places - firsts).astype(np.uint64)
    return keys, free[order]
