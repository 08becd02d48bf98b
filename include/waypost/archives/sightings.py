"""The evidence of vehicle positions: the status at a stop, and the way along the shape."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
from google.transit.gtfs_realtime_pb2 import VehiclePosition

from waypost.archives.ledger import Ledger
from waypost.archives.paths import Path
from waypost.archives.tracking import CRUISING_SPEED, Track, Way, follow
from waypost.distances import METRES_PER_DEGREE
from waypost.formats.realtime_tables import Numbers
from waypost.realtime.faults import Faults
from waypost.realtime.resolving import Positions

# By its id, a shape's longitudes and latitudes.
Shapes = Callable[[str], tuple[Numbers, Numbers] | None]
_TYPES = {
    **dict.fromkeys(("run", "vehicle", "slot", "sequence", "stop"), np.int32),
    **dict.fromkeys(("lon", "lat", "bearing", "speed"), np.float32),
    "status": np.int8,
    "time": np.float64,
}
# A vehicle that says that it is at a stop from further away is not.
_AT_STOP_METRES = 1000
_SILENCE_SECONDS = 180
_LEAST_HALTS = 3
# One that was measured longer before its message has been parked, or forgotten.
_OLD_SECONDS = 3600


@dataclass(frozen=True)
class Seen:
    """For each slot."""

    by_status: Numbers
    by_position: Numbers
    vehicle: Numbers


class Sightings:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.vehicles = ledger, dict[str, int]()
        self._parts: list[dict[str, Numbers]] = [{name: np.zeros(0, kind) for name, kind in _TYPES.items()}]

    def note(self, found: Positions, is_own_time: bool) -> None:
        """A vehicle without a run belongs to the day in whose own hours it is seen."""
        trips = found.trips
        runs, encoded = self.ledger.numbers_of(trips), found.vehicle.dictionary_encode()
        numbers = [self.vehicles.setdefault(name, len(self.vehicles)) for name in encoded.dictionary.to_pylist()]
        is_added = (trips.of_runs("pattern") < 0) & (found.stop >= 0)
        slots, has_slot = np.full(len(runs), -1), (runs >= 0) & ((found.call >= 0) | is_added)
        slots[has_slot] = self.ledger.slots_of(
            *(one[has_slot] for one in (runs, found.call, found.sequence, found.stop))
        )
        columns = {"run": runs, "vehicle": np.array(numbers, int)[np.asarray(encoded.indices)], "slot": slots}
        columns |= {name: getattr(found, name) for name in ("sequence", "stop", "lon", "lat", "status")}
        columns |= {name: trips.entities.numbers(f"vehicle.position.{name}") for name in ("bearing", "speed")}
        columns["time"] = trips.measured
        is_kept = ((runs >= 0) | ((trips.run < 0) & is_own_time)) & (trips.sent - trips.measured < _OLD_SECONDS)
        self._parts.append({name: values[is_kept].astype(_TYPES[name]) for name, values in columns.items()})

    def settle(self) -> dict[str, Numbers]:
        """All of them by run, vehicle and time, without repeats."""
        fixes = {name: np.concatenate([part.pop(name) for part in self._parts]) for name in _TYPES}
        order = np.lexsort([fixes[name] for name in ("time", "vehicle", "run")])
        keys = (fixes[name][order] for name in ("run", "vehicle", "time", "status", "slot"))
        order = order[np.any([np.diff(key, prepend=-9) != 0 for key in keys], axis=0)]
        return {name: fixes.pop(name)[order] for name in _TYPES}

    def names(self) -> pa.Array:
        return pa.array([name.replace("\0", "") for name in self.vehicles], pa.string())


def groups_of(fixes: dict[str, Numbers]) -> Numbers:
    """Where each vehicle's part in each run begins, and at last the end."""
    is_first = (np.diff(fixes["run"], prepend=-9) != 0) | (np.diff(fixes["vehicle"], prepend=-9) != 0)
    return np.append(np.flatnonzero(is_first), len(is_first))


@dataclass(frozen=True)
class _Part:
    """One vehicle's part in one run."""

    run: int
    rows: slice
    # Of the stops that have a position.
    slots: Numbers
    stops: Numbers
    track: Track | None
    is_astray: bool = False


def observed(ledger: Ledger, fixes: dict[str, Numbers], shapes: Shapes, vehicles: pa.Array, faults: Faults) -> Seen:
    seen = Seen(np.full((2, ledger.size), np.nan), np.full((2, ledger.size), np.nan), np.full(ledger.size, -1))
    is_trusted, ways = np.zeros(len(fixes["run"]), bool), _ways(ledger, shapes)
    spans = (slice(*bounds) for bounds in pairwise(groups_of(fixes).tolist()))
    parts = [_part(ledger, fixes, rows, ways) for rows in spans if fixes["run"][rows.start] >= 0]
    usual = _usual_offsets(parts, len(ledger.schedule.stops.lon))
    for _, rivals in groupby(parts, lambda part: part.run):
        for part, times in _on_their_trip(ledger, list(rivals), usual):
            vehicle = fixes["vehicle"][part.rows.start]
            if times is None:
                faults.add("wrong_trip", [f"{vehicles[vehicle]} on {ledger.runs[part.run].name}"])
                continue
            is_trusted[part.rows] = True
            is_new = np.isnan(np.fmax(*seen.by_position[:, part.slots])) & ~np.isnan(np.fmax(*times))
            seen.by_position[:, part.slots[is_new]], seen.vehicle[part.slots[is_new]] = times[:, is_new], vehicle
    _by_status(ledger, fixes, is_trusted, seen)
    return seen


def _ways(ledger: Ledger, shapes: Shapes) -> Callable[[tuple[int, ...], str | None], Way]:
    @cache
    def path_of(shape_id: str | None) -> Path | None:
        return Path(*points) if shape_id and (points := shapes(shape_id)) else None

    @cache
    def way_of(stops: tuple[int, ...], shape_id: str | None) -> Way:
        return Way.of(ledger.schedule.stops.lon[list(stops)], ledger.schedule.stops.lat[list(stops)], path_of(shape_id))

    return way_of


def _part(ledger: Ledger, fixes: dict[str, Numbers], rows: slice, ways: Callable[..., Way]) -> _Part:
    number, schedule = int(fixes["run"][rows.start]), ledger.schedule
    trip, stops = ledger.runs[number].trip, schedule.calls.stop[schedule.calls.of(ledger.runs[number].pattern)]
    placed = np.flatnonzero(~np.isnan(schedule.stops.lon[stops] + schedule.stops.lat[stops]))
    part = _Part(number, rows, placed + ledger.firsts[number], stops[placed], None)
    located = rows.start + np.flatnonzero(~np.isnan(fixes["lon"][rows]))
    if not (trip and len(placed) > 1 and len(located)):
        return part
    way = ways(tuple(part.stops.tolist()), trip.shape_id)
    track = follow(way, *(fixes[name][located].astype(float) for name in ("time", "lon", "lat")))
    return replace(part, track=track, is_astray=track is None)


def _usual_offsets(parts: list[_Part], stop_count: int) -> Numbers:
    """A stop's coordinates are seldom just where vehicles halt, which the day's other trips tell."""
    by_stop, usual = defaultdict(list), np.full(stop_count, np.nan)
    for part in parts:
        for stop, offset in zip(part.stops.tolist(), part.track.offsets().tolist(), strict=True) if part.track else ():
            if not math.isnan(offset):
                by_stop[stop].append(offset)
    for stop, offsets in by_stop.items():
        usual[stop] = statistics.median(offsets) if len(offsets) >= _LEAST_HALTS else np.nan
    return usual


def _on_their_trip(ledger: Ledger, rivals: list[_Part], usual: Numbers) -> Iterator[tuple[_Part, Numbers | None]]:
    """Each with its times, or None if it is not on this trip. Of two at once, the one nearer to the plan is."""

    def deviation(part: _Part, times: Numbers) -> float:
        gaps = abs(times[1] - ledger["planned"][1, part.slots])
        return float(np.median(known)) if len(known := gaps[~np.isnan(gaps)]) else np.inf

    timed = [
        (part, part.track.at_stops(usual[part.stops]) if part.track else np.full((2, len(part.slots)), np.nan))
        for part in rivals
    ]
    taken: list[tuple[float, float]] = []
    for part, times in sorted(timed, key=lambda one: deviation(*one)) if len(timed) > 1 else timed:
        is_astray = part.is_astray
        if len(timed) > 1 and (~np.isnan(times[1])).sum() > 2:
            began, ended = np.nanmin(times[1]), np.nanmax(times[1])
            is_astray = any(min(ended, until) - max(began, since) > _SILENCE_SECONDS for since, until in taken)
            taken += [] if is_astray else [(began, ended)]
        yield part, None if is_astray else times


def _by_status(ledger: Ledger, fixes: dict[str, Numbers], is_trusted: Numbers, seen: Seen) -> None:
    """It came with its first report of having stopped, and left between the last one and its next report."""
    rows = np.flatnonzero(is_trusted & (fixes["status"] == VehiclePosition.STOPPED_AT) & (fixes["slot"] >= 0))
    stops = ledger.schedule.stops
    known = stops.known(fixes["stop"][rows])
    away = _metres(fixes["lon"][rows], fixes["lat"][rows], stops.lon[known], stops.lat[known])
    rows = rows[~(away > _AT_STOP_METRES)]
    rows = rows[np.argsort(fixes["time"][rows], kind="stable")]
    slots, times, after = fixes["slot"][rows], fixes["time"][rows], np.minimum(rows + 1, len(is_trusted) - 1)
    waited = fixes["time"][after] - times
    has_left = (fixes["vehicle"][after] == fixes["vehicle"][rows]) & (fixes["run"][after] == fixes["run"][rows])
    # Some report only on a change, and so not while they wait. On the way to the next stop it has only just left.
    is_leaving = (fixes["slot"][after] == slots + 1) & (fixes["status"][after] != VehiclePosition.STOPPED_AT)
    driven = np.nan_to_num(_metres(*(fixes[axis][at] for at in (rows, after) for axis in ("lon", "lat"))))
    lately = np.where(is_leaving, np.maximum(times, times + waited - driven // CRUISING_SPEED), np.nan)
    left = np.where(waited <= _SILENCE_SECONDS, times + waited // 2, lately)
    seen.by_status[0, slots[::-1]] = times[::-1]
    seen.by_status[1, slots] = np.where(has_left & (waited > 0), left, np.nan)
    seen.vehicle[slots], ledger["stop"][slots] = fixes["vehicle"][rows], fixes["stop"][rows]


def _metres(lon: Numbers, lat: Numbers, to_lon: Numbers, to_lat: Numbers) -> Numbers:
    east = ((lon - to_lon + 180) % 360 - 180) * np.cos(np.radians(to_lat))
    return np.asarray(METRES_PER_DEGREE * np.hypot(east, lat - to_lat), float)
