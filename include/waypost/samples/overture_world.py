"""Invented places and how they change from month to month."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]
SWITZERLAND: Box = (5.9, 45.8, 10.5, 47.9)

# Each value stands for all that is rendered from it. A place keeps its `number` for life.
_PLACE = np.dtype(
    [
        ("number", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("naming", "i4"),
        ("addressing", "i4"),
        ("scoring", "i4"),
        ("stamp", "i4"),
        ("version", "i4"),
    ]
)
Places = NDArray[Any]


@dataclass(frozen=True)
class Churn:
    """Shares of the places."""

    added: float = 0
    removed: float = 0
    renamed: float = 0
    moved: float = 0
    readdressed: float = 0
    rescored: float = 0
    # Overture stamps every row's `sources` with the build time, and its changelog does not count that.
    restamped: bool = False

    def with_core(self, share: float) -> Churn:
        """The same mix of additions, removals and edits, adding up to this share."""
        return replace(self, added=0.2 * share, removed=0.1 * share, renamed=0.3 * share, moved=0.4 * share)


# November 2026: 4 % added, 2 % removed, positions changed on 9 % and addresses on over half.
REALISTIC_MONTH = Churn(readdressed=0.55, rescored=0.12, restamped=True).with_core(0.2)
QUIET_MONTH = Churn().with_core(0.02)


class World:
    def __init__(self, size: int, seed: int, box: Box = SWITZERLAND) -> None:
        self.random, self.box, self.next_number = np.random.default_rng(seed), box, seed * 10**10
        self.towns = self.random.random((max(10, size // 1500), 2))
        self.first = self._new_places(size, stamp=0)

    def a_month_after(self, before: Places, churn: Churn) -> Places:
        fate = self.random.random(len(before))
        places = before.copy()
        bounds = np.cumsum([churn.removed, churn.renamed, churn.moved])
        renamed, moved = (fate >= bounds[0]) & (fate < bounds[1]), (fate >= bounds[1]) & (fate < bounds[2])
        readdressed = self.random.random(len(places)) < churn.readdressed
        places["naming"] += renamed
        for axis in ("lon", "lat"):
            places[axis][moved] = (places[axis][moved] + self.random.normal(0, 3e-4, moved.sum())).round(7)
        places["lon"] = np.clip(places["lon"], -180, 180)
        places["addressing"] += readdressed
        places["version"] += renamed | moved | readdressed
        places["scoring"] += self.random.random(len(places)) < churn.rescored
        places["stamp"] += churn.restamped
        added = self._new_places(round(len(before) * churn.added), int(places["stamp"].max(initial=0)))
        return np.concatenate([places[fate >= bounds[0]], added])

    def _new_places(self, count: int, stamp: int) -> Places:
        west, south, east, north = self.box
        # A few large towns and many small ones.
        town = (len(self.towns) * self.random.random(count) ** 2.5).astype(int)
        # Towns are no wider on a planet than in a country.
        spread = 0.008 * min(1, 2.1 / (north - south))
        unit = (self.towns[town] + self.random.normal(0, spread, (count, 2))) % 1
        places = np.zeros(count, _PLACE)
        places["number"] = np.arange(self.next_number, self.next_number + count)
        places["lon"] = ((west + unit[:, 0] * ((east - west) % 360 or 360) + 180) % 360 - 180).round(7)
        places["lat"] = (south + unit[:, 1] * (north - south)).round(7)
        places["stamp"], places["version"] = stamp, 1
        self.next_number += count
        return places
