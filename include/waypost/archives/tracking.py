"""When one vehicle came to the stops of its trip and left them, from its coordinates alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from waypost.archives.paths import Path
from waypost.formats.realtime_tables import Numbers

# A position further from the shape is off the route. Straight lines between stops need more room.
_OFF_SHAPE_METRES, _OFF_LINE_METRES = 150, 700
# Positions this close to each other are one halt.
_HALT_METRES = 20
# How far from its stop a vehicle may halt: a bus by a few lengths, and a train by a platform's.
_REACH_METRES, _REACH_OF_SPACING = 250, 0.45
# Between positions that are further apart in time, nothing is known.
_SILENCE_SECONDS = 180
_JUMP_METRES = 200
_STILL_METRES, CRUISING_SPEED = 10, 10
# A halt is likelier the more seconds it cost, within these bounds, and the nearer it is. Vehicles rather stop short.
_LEAST_LOST, _MOST_LOST = 5, 30
_SHORT, _PAST = 1.5, 4.0
# The same, around the place where other vehicles have halted.
_SHORT_OF_USUAL = 2.5
# Of halts that are nearly as likely, the first is the arrival.
_NEARLY = 0.8


@dataclass(frozen=True)
class Way:
    path: Path
    # Of each stop, how far along it lies, and how far from it a halt counts as its own.
    stops: Numbers
    reach: Numbers
    width: float

    @classmethod
    def of(cls, lon: Numbers, lat: Numbers, shape: Path | None) -> Way:
        along, away = shape.place(lon, lat) if shape else (np.zeros(0), np.full(1, np.inf))
        if shape is None or np.median(away) > _OFF_SHAPE_METRES:
            shape, path = None, Path(lon, lat)
            along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(path.flat(lon, lat), axis=0).T))])
        stops = np.maximum.accumulate(along)
        spacing = np.diff(stops, prepend=-np.inf, append=np.inf)
        reach = np.clip(_REACH_OF_SPACING * np.minimum(spacing[:-1], spacing[1:]), _HALT_METRES, _REACH_METRES)
        return cls(shape or path, stops, reach, _OFF_SHAPE_METRES if shape else _OFF_LINE_METRES)


@dataclass(frozen=True)
class Track:
    """A vehicle's way along its trip."""

    way: Way
    times: Numbers
    along: Numbers

    @cached_property
    def onward(self) -> Numbers:
        """For each position, the first that is clearly further on."""
        return np.minimum(np.searchsorted(self.along, self.along + _STILL_METRES, "right"), len(self.along) - 1)

    @cached_property
    def lost(self) -> Numbers:
        """The seconds that it lost until then."""
        driving = (self.along[self.onward] - self.along) / CRUISING_SPEED
        lost = np.clip(self.times[self.onward] - self.times - driving, _LEAST_LOST, _MOST_LOST)
        return np.asarray(np.where(self.along >= self.along[-1] - _STILL_METRES, _MOST_LOST, lost))

    def offsets(self) -> Numbers:
        """How far beyond each stop it halted, or NaN."""
        if len(self.times) < 2:
            return np.full(len(self.way.stops), np.nan)
        halt, is_there = self._halts(self.way.stops, _SHORT)
        return np.where(is_there & (self.lost[halt] > _LEAST_LOST), self.along[halt] - self.way.stops, np.nan)

    def at_stops(self, usual: Numbers) -> Numbers:
        """Each stop's arrival and departure, given how far beyond it vehicles usually halt, or NaN.

        Interpolating would spread the time at a stop over the way there, so it is only for a stop without a halt.
        """
        times, along, stops = self.times, self.along, self.way.stops + np.nan_to_num(usual)
        if len(times) < 2:
            return np.full((2, len(stops)), np.nan)
        halt, is_there = self._halts(stops, np.where(np.isnan(usual), _SHORT, _SHORT_OF_USUAL)[:, None])
        is_steady = np.diff(times, prepend=-np.inf) <= _SILENCE_SECONDS
        after = np.clip(np.searchsorted(along, stops), 1, len(times) - 1)
        is_between = (along[after - 1] <= stops) & (stops <= along[after]) & is_steady[after]
        is_there &= ~is_between | (self.lost[halt] > _LEAST_LOST) | (abs(along[halt] - stops) <= _HALT_METRES)

        came, then = times[np.searchsorted(along, along[halt] - _HALT_METRES)], self.onward[halt]
        # It left as late as it could have, to get to its next position.
        left = np.maximum(times[then - 1], times[then] - (along[then] - along[halt]) / CRUISING_SPEED)
        driven = along[then] - along[halt]
        left = np.where((driven > _STILL_METRES) & (is_steady[then] | (driven < _REACH_METRES)), left, np.nan)
        passed = np.where(is_between, np.interp(stops, along, times), np.nan)
        return np.asarray(np.round(np.where(is_there, [came, left], passed)))

    def _halts(self, stops: Numbers, short: Numbers | float) -> tuple[Numbers, Numbers]:
        beyond = (self.along - stops[:, None]) / self.way.reach[:, None]
        nearness = np.exp(-(np.minimum(np.where(beyond > 0, _PAST, short) * abs(beyond), 10) ** 2))
        likelihood = np.where(abs(beyond) <= 1, self.lost * nearness, 0)
        best = likelihood.max(axis=1, keepdims=True)
        return (likelihood >= _NEARLY * best).argmax(axis=1), best[:, 0] > 0


def follow(way: Way, times: Numbers, lon: Numbers, lat: Numbers) -> Track | None:
    """None if the vehicle is not on this trip."""
    along, away = way.path.place(lon, lat)
    is_on = away < way.width
    if is_on.sum() < 2:
        return None if len(times) > 2 else Track(way, times[:0], along[:0])
    times, along = times[is_on], along[is_on]
    neighbours = np.pad(along, 1, "edge")
    is_steady = abs(along - np.median([neighbours[:-2], along, neighbours[2:]], axis=0)) < _JUMP_METRES
    times, along = times[is_steady], along[is_steady]

    # It may come to its first stop along the route, and go back after its last.
    last = int(np.argmax(along - np.minimum.accumulate(along)))
    first = int(np.argmax(along[: last + 1] <= along[: last + 1].min() + _HALT_METRES))
    gained, lost = along[last] - along[first], (np.maximum.accumulate(along) - along).max()
    if (lost > 5 * _JUMP_METRES or is_on.mean() < 0.3) and gained < _JUMP_METRES:
        return None
    last += int(np.argmax(np.append(along[last:] < along[last] - _HALT_METRES, True)))
    return Track(way, times[first:last], np.maximum.accumulate(along[first:last]))
