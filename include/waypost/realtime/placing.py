"""Which call of its trip an update or a vehicle names."""

from functools import lru_cache

import numpy as np

from waypost.formats.realtime_tables import Numbers
from waypost.realtime.schedule import Schedule


def find_calls(
    schedule: Schedule, owners: Numbers, patterns: Numbers, sequences: Numbers, stops: Numbers, since_start: Numbers
) -> Numbers:
    """Each one's call, or -1. Those of one owner follow each other, and `since_start` is about when each is made.

    The sequence decides, unless the stop is of another station and the trip calls there too.
    """
    calls, station = schedule.calls, schedule.stops.station
    found = calls.by_sequence.find(patterns, sequences)[0]
    if not len(calls.stop):
        return found
    is_known = (stops >= 0) & (stops < len(schedule.stops.ids))
    stations = station[schedule.stops.known(stops)]
    rows = np.flatnonzero(is_known & (patterns >= 0) & ((found < 0) | (station[calls.stop[found]] != stations)))
    at_stop, stop_recurs = calls.by_stop.find(patterns[rows], stops[rows])
    at_station, station_recurs = calls.by_station.find(patterns[rows], stations[rows])
    by_name = np.where(at_stop >= 0, at_stop, at_station)
    found[rows] = np.where(by_name >= 0, by_name, found[rows])

    is_in_doubt = np.where(at_stop >= 0, stop_recurs, station_recurs)
    for owner in np.unique(owners[rows[is_in_doubt]]).tolist():
        own = np.arange(*np.searchsorted(owners, [owner, owner + 1]))
        own = own[(found[own] >= 0) & is_known[own]]
        of_pattern = calls.of(patterns[own[0]])
        ways = _alignments(tuple(station[calls.stop[of_pattern]].tolist()), tuple(stations[own].tolist()))
        if ways:
            nearest = min(ways, key=lambda way: abs(calls.departs[of_pattern.start + way[0]] - since_start[own[0]]))
            found[own] = of_pattern.start + np.array(nearest)
    return found


@lru_cache(maxsize=4096)
def _alignments(pattern: tuple[int, ...], named: tuple[int, ...]) -> list[list[int]]:
    """The tightest ways to find these stations in order along a trip that calls somewhere twice."""
    ways = []
    for first in (place for place, station in enumerate(pattern) if station == named[0]):
        onward = iter(range(first, len(pattern)))
        way = [next((place for place in onward if pattern[place] == station), -1) for station in named]
        if way[-1] >= 0:
            ways.append(way)
    tightest = min((way[-1] - way[0] for way in ways), default=0)
    return [way for way in ways if way[-1] - way[0] == tightest]
