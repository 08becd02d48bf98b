"""Which run of which trip a message means."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from google.transit.gtfs_realtime_pb2 import TripDescriptor as Kinds

from waypost.formats.gtfs.calls import as_time, seconds
from waypost.realtime.schedule import Schedule, Trip

# By kind and a vendor's id, the timetable's id, or None for something that was removed from it on purpose.
Names = Callable[[str, str], str | None]
CALLED_OFF = (Kinds.CANCELED, Kinds.DELETED)
_NOT_SCHEDULED = (Kinds.ADDED, Kinds.NEW)
# A vehicle is seldom further than this from the times of its trip.
_NEAR_SECONDS = 6 * 3600
# An added trip that starts before this hour belongs to the day before, unless it says otherwise.
DAY_TURNS = 3 * 3600
_LONGEST_ID = 500


def unchanged(_kind: str, name: str) -> str:
    return name


class Naming(NamedTuple):
    """A trip descriptor, with the start and id of a duplicate. What is absent is empty."""

    trip_id: str
    route_id: str
    direction: str
    start_date: str
    start_time: str
    relationship: str
    copy_id: str
    copy_date: str
    copy_time: str


@dataclass(frozen=True, slots=True)
class Run:
    # Unique on its day: the trip's id, with the start if the trip runs many times.
    name: str
    trip_id: str
    day: date
    # `Scheduled`, `Added` or `Duplicated`, as TIDES has them.
    kind: str
    route_id: str | None
    direction_id: int | None
    # The trip whose calls it makes, and the instant from which their times count.
    trip: Trip | None = None
    base: int = 0
    # Of a trip that runs many times, the base of the run in the timetable that this one stands for.
    stands_for: int | None = None

    @property
    def pattern(self) -> int:
        return self.trip.pattern if self.trip else -1


class UnmatchedError(Exception):
    """Its arguments are a kind of fault and what to call the trip."""


def scheduled_run(schedule: Schedule, trip: Trip, day: date, start: int, stands_for: int | None = None) -> Run:
    origin, is_repeated = schedule.origin(day), trip.trip_id in schedule.periods
    name = f"{trip.trip_id}@{as_time(start)}" if is_repeated else trip.trip_id
    slot = origin + (start if stands_for is None else stands_for) if is_repeated else None
    return Run(name, trip.trip_id, day, "Scheduled", trip.route_id, trip.direction_id, trip, origin + start, slot)


def find_run(schedule: Schedule, names: Names, naming: Naming, moment: float, is_vehicle: bool) -> Run | None:
    """`moment` is a time at which it is under way. None for a trip that was removed on purpose."""
    relationship = int(naming.relationship or 0)
    trip_id, route_id = (
        name and names(kind, name) for kind, name in (("trip", naming.trip_id), ("route", naming.route_id))
    )
    if trip_id is None or route_id is None:
        return None
    trip = schedule.trips.get(trip_id)
    if (
        relationship == Kinds.DUPLICATED
        and trip
        and naming.copy_id
        and (start := seconds(naming.copy_time)) is not None
    ):
        day = _date(naming.copy_date) or _nearest_start(schedule, start, moment)
        copy_id = _tidy(names("trip", naming.copy_id) or naming.copy_id)
        return Run(
            copy_id, copy_id, day, "Duplicated", trip.route_id, trip.direction_id, trip, schedule.origin(day) + start
        )
    is_copy = relationship == Kinds.DUPLICATED and is_vehicle
    if relationship in _NOT_SCHEDULED or (trip is None and (is_copy or relationship == Kinds.UNSCHEDULED)):
        return _added(schedule, naming, trip_id, route_id, moment)

    trips = [trip] if trip else [] if trip_id else list(_starting_then(schedule, naming, route_id))
    if not trips:
        raise UnmatchedError("unknown_trip", naming.trip_id or f"{naming.route_id} at {naming.start_time}")
    runs = [run for one in trips for run in _runs_near(schedule, one, naming, moment)]
    # A cancellation may be announced days ahead. Otherwise the time decides, as vendors misdate night runs.
    stated = _date(naming.start_date)
    plausible = [
        run
        for run in runs
        if _apart(schedule, run, moment) < _NEAR_SECONDS or (run.day == stated and relationship in CALLED_OFF)
    ]
    if not plausible:
        raise UnmatchedError("trip_not_running", trips[0].trip_id)
    return min(plausible, key=lambda run: (run.day != stated, _apart(schedule, run, moment)))


def _added(schedule: Schedule, naming: Naming, trip_id: str, route_id: str, moment: float) -> Run:
    if not (trip_id or (route_id and naming.start_time)):
        raise UnmatchedError("unknown_trip", "an added trip without an id")
    start, day = seconds(naming.start_time), _date(naming.start_date)
    if day is None or abs((day - schedule.day_at(moment)).days) > 1:
        day = schedule.day_at(moment - DAY_TURNS) if start is None else _nearest_start(schedule, start, moment)
    trip_id = _tidy(trip_id or f"{route_id}@{naming.start_time}")
    name = f"{trip_id}@added {naming.start_time}".strip() if trip_id in schedule.trips else trip_id
    direction = int(naming.direction) if naming.direction in ("0", "1") else None
    return Run(name, trip_id, day, "Added", _tidy(route_id) or None, direction)


def _starting_then(schedule: Schedule, naming: Naming, route_id: str) -> Iterator[Trip]:
    start = seconds(naming.start_time)
    for trip in schedule.by_route.get(route_id, ()) if start is not None else ():
        is_so = not naming.direction or trip.direction_id in (None, int(naming.direction))
        if is_so and start is not None and {start, start + 86_400} & {*schedule.starts_of(trip)}:
            yield trip


def _runs_near(schedule: Schedule, trip: Trip, naming: Naming, moment: float) -> Iterator[Run]:
    today, start = schedule.day_at(moment), seconds(naming.start_time)
    earliest = -1 - (trip.starts + schedule.lasts[trip.pattern]) // 86_400
    for day in {*(today + timedelta(days) for days in range(earliest, 2)), _date(naming.start_date) or today}:
        if not schedule.runs_on(trip.service_id, day):
            continue
        if not (periods := schedule.periods.get(trip.trip_id)):
            yield scheduled_run(schedule, trip, day, trip.starts)
            continue
        starts = schedule.starts_of(trip)
        if start is None and len(starts) > 1:
            raise UnmatchedError("unknown_trip", f"{trip.trip_id} without its start_time")
        for given in (starts[0],) if start is None else (start, start + 86_400):
            nearest = min(starts, key=lambda one: abs(one - given))
            period = next(one for one in periods if nearest in one.starts)
            # Without exact times a vehicle names its own start, and takes the place of the nearest in the timetable.
            if abs(nearest - given) <= period.starts.step:
                yield scheduled_run(schedule, trip, day, nearest if period.is_exact else given, nearest)


def _apart(schedule: Schedule, run: Run, moment: float) -> float:
    return max(run.base - moment, moment - run.base - schedule.lasts[run.pattern], 0)


def _nearest_start(schedule: Schedule, start: int, moment: float) -> date:
    days = (schedule.day_at(moment) + timedelta(days) for days in (-1, 0, 1))
    return min(days, key=lambda day: abs(schedule.origin(day) + start - moment))


def _date(text: str) -> date | None:
    with suppress(ValueError):
        if 1970 < (day := date.fromisoformat(text)).year < 2200:
            return day
    return None


def _tidy(name: str) -> str:
    return name[:_LONGEST_ID].replace("\0", "")
