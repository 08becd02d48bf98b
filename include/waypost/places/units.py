"""Cutting the fixed grid of tiles into tasks."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from waypost.places.derivation import Unit
from waypost.store.artifacts import Artifact

_LAST_TILE = 2**22 - 1


def cut_into_units(fresh: Sequence[Artifact], earlier: Sequence[Artifact], most_rows: int) -> list[Unit]:
    """Together they cover every tile, so a place that is gone falls into one too. A tile is never split."""
    sizes: Counter[int] = Counter()
    for artifact in fresh:
        sizes.update(dict(artifact.facts["tiles"]))
    starts, rows = [0], 0
    for tile, size in sorted(sizes.items()):
        if rows and rows + size > most_rows:
            starts.append(tile)
            rows = 0
        rows += size
    tiles = [[[tile for tile, _ in artifact.facts["tiles"]] for artifact in side] for side in (fresh, earlier)]

    def holding(side: list[list[int]], first: int, end: int) -> list[int]:
        return [number for number, held in enumerate(side) if bisect_left(held, first) < bisect_left(held, end)]

    return [
        Unit(
            first_tile=first,
            last_tile=end - 1,
            partitions=holding(tiles[0], first, end),
            earlier_partitions=holding(tiles[1], first, end),
        )
        for first, end in zip(starts, [*starts[1:], _LAST_TILE + 1], strict=True)
    ]
