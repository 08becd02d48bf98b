"""How far along its way a vehicle is. Routes loop and double back, so positions are placed in their order."""

import numpy as np
from scipy.spatial import KDTree

from waypost.distances import METRES_PER_DEGREE
from waypost.formats.realtime_tables import Numbers

_STEP_METRES = 5
_MOST_POINTS = 20_000
# Where it comes this close to an earlier point, it passes the same place again.
_SAME_PLACE_METRES = 40
# A position this far away tells nothing of which pass it is on.
_FAR_METRES = 1000


class Path:
    """A line, cut into passes that each come by a place only once."""

    def __init__(self, lon: Numbers, lat: Numbers) -> None:
        self._origin = lon[0], lat[0]
        corners = self.flat(lon, lat)
        lengths = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(corners, axis=0).T))])
        step = max(_STEP_METRES, lengths[-1] / _MOST_POINTS)
        self._along = np.append(np.arange(0, lengths[-1], step), lengths[-1])
        points = np.column_stack([np.interp(self._along, lengths, axis) for axis in corners.T])

        pairs = KDTree(points).query_pairs(_SAME_PLACE_METRES, output_type="ndarray")
        pairs = pairs[np.diff(self._along[pairs]).ravel() > 2.5 * _SAME_PLACE_METRES]
        cuts = [0]
        while (pairs := pairs[pairs[:, 0] >= cuts[-1]]).size:
            earlier, later = pairs[np.argmin(pairs[:, 1])]
            cuts.append(int(earlier + later) // 2)
        self._passes = [(cut, KDTree(part)) for cut, part in zip(cuts, np.split(points, cuts[1:]), strict=True)]

    def flat(self, lon: Numbers, lat: Numbers) -> Numbers:
        east = ((lon - self._origin[0] + 180) % 360 - 180) * np.cos(np.radians(self._origin[1]))
        return METRES_PER_DEGREE * np.column_stack([east, lat - self._origin[1]])

    def place(self, lon: Numbers, lat: Numbers) -> tuple[Numbers, Numbers]:
        """For positions in their order, the metres along it and the metres away from it."""
        points = self.flat(lon, lat)
        found = [tree.query(points) for _, tree in self._passes]
        away = np.array([distances for distances, _ in found])
        along = np.array(
            [self._along[cut + nearest] for (cut, _), (_, nearest) in zip(self._passes, found, strict=True)]
        )
        passes = _in_order(away, along) if len(found) > 1 else np.zeros(len(points), int)
        return along[passes, np.arange(len(points))], away[passes, np.arange(len(points))]


def _in_order(away: Numbers, along: Numbers) -> Numbers:
    """Each position's pass, never an earlier one than before, with the least distance and the least going back."""
    backwards = np.maximum(0, -np.diff(along, prepend=along[:, :1]))
    totals = np.cumsum(
        np.pad(np.minimum(away, _FAR_METRES) + np.minimum(backwards, _FAR_METRES) / 2, ((0, 0), (1, 0))), axis=1
    )
    # By the number of positions, the least cost of having them on this pass or earlier ones.
    least, entries = totals[0], []
    for total in totals[1:]:
        entries.append(least - total)
        least = total + np.minimum.accumulate(entries[-1])
    passes, end = np.zeros(away.shape[1], int), away.shape[1]
    for number, entry in reversed(list(enumerate(entries, 1))):
        start = int(np.argmin(entry[: end + 1]))
        passes[start:end], end = number, start
    return passes
