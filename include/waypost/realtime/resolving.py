"""Trip updates and vehicle positions with their runs, calls and times, for one message or for hundreds."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.transit.gtfs_realtime_pb2 import TripDescriptor, TripUpdate

from waypost.formats.realtime_tables import Messages, Numbers, Parts
from waypost.realtime.faults import CLOCK_SECONDS, Faults
from waypost.realtime.placing import find_calls
from waypost.realtime.runs import Names, Naming, Run, UnmatchedError, find_run, unchanged
from waypost.realtime.schedule import Schedule

SKIPPED, NO_DATA = TripUpdate.StopTimeUpdate.SKIPPED, TripUpdate.StopTimeUpdate.NO_DATA
_EVENTS = ("arrival", "departure")
_DESCRIPTOR = ("trip_id", "route_id", "direction_id", "start_date", "start_time", "schedule_relationship")
_COPY = ("trip_id", "start_date", "start_time")
_SEPARATOR = "\x1f"
_HALF_DAY = 43_200
# A trip's run is looked up once for each such span of time.
_MOMENT_SECONDS = 1800
_REMOVED = -2


@dataclass(frozen=True)
class Named:
    """Entities, each with its place in `runs`, or -1."""

    entities: Parts
    runs: list[Run]
    run: Numbers
    # When the message was sent, and when the entity says that it was measured.
    sent: Numbers
    measured: Numbers

    def of_runs(self, name: str) -> Numbers:
        return np.array([*(getattr(run, name) for run in self.runs), -1], np.int64)[self.run]


@dataclass(frozen=True)
class Calls:
    """Some calls of entities. Times have a row for arrivals and one for departures, with NaN for none."""

    entity: Numbers
    # The place among the schedule's calls, or -1 for one that the trip does not have there.
    call: Numbers
    sequence: Numbers
    stop: Numbers
    relationship: Numbers
    planned: Numbers
    expected: Numbers

    def where(self, rows: Numbers) -> Calls:
        return Calls(*(values[..., rows] for values in vars(self).values()))


@dataclass(frozen=True)
class Updates:
    trips: Named
    relationship: Numbers
    delay: Numbers
    calls: Calls


@dataclass(frozen=True)
class Positions:
    trips: Named
    vehicle: pa.Array
    lon: Numbers
    lat: Numbers
    call: Numbers
    sequence: Numbers
    stop: Numbers
    status: Numbers


@dataclass
class Resolver:
    schedule: Schedule
    names: Names = unchanged
    faults: Faults = field(default_factory=Faults)
    # The ids of stops that the timetable lacks, each with a number beyond its own.
    other_stops: dict[str, int] = field(default_factory=dict)
    _found: dict[str, Run | UnmatchedError | None] = field(default_factory=dict)

    def updates(self, messages: Messages) -> Updates:
        entities = messages.having("trip_update")
        given = entities.each("trip_update.stop_time_update")
        owner, sent = given.owner, messages.times[entities.owner]
        times, is_finer = map(np.stack, zip(*(given.seconds(f"{event}.time") for event in _EVENTS), strict=True))
        self._blame("milliseconds", entities["trip_update.trip.trip_id"], owner[is_finer.any(axis=0)])

        # The first time that it predicts tells the day better than the message's does.
        about, moments = np.fmax(*times), sent.copy()
        is_timed = abs(about - sent[owner]) < 2 * _HALF_DAY
        moments[owner[is_timed][::-1]] = about[is_timed][::-1]
        trips = self._named(entities, "trip_update", sent, moments)
        relationship = entities.numbers("trip_update.trip.schedule_relationship", 0)
        patterns, bases = trips.of_runs("pattern")[owner], trips.of_runs("base")[owner]

        is_replaced = (relationship == TripDescriptor.REPLACEMENT)[owner]
        sequences, stops = given.numbers("stop_sequence", -1), self._stops(given["stop_id"])
        since_start = np.where(is_timed, about, sent[owner]) - bases
        calls = find_calls(self.schedule, owner, patterns, np.where(is_replaced, -1, sequences), stops, since_start)
        assigned = self._stops(given["stop_time_properties.assigned_stop_id"])

        planned = planned_times(self.schedule, calls, bases)
        if len(own := np.flatnonzero(calls < 0)):
            planned[:, own] = [given.seconds(f"{event}.scheduled_time")[0][own] for event in _EVENTS]
        is_absurd = abs(times - np.where(np.isnan(planned), sent[owner], planned)) > _HALF_DAY
        delayed = planned + _plausible(np.stack([given.numbers(f"{event}.delay") for event in _EVENTS]))
        expected = np.where(np.isnan(times) | is_absurd, delayed, times)

        is_matched = trips.run[owner] >= 0
        is_kept = is_matched & ((calls >= 0) | (((patterns < 0) | is_replaced) & (stops >= 0)))
        self._blame("implausible_time", entities["trip_update.trip.trip_id"], owner[is_matched & is_absurd.any(axis=0)])
        self._blame("unknown_stop", given["stop_id"], np.flatnonzero(is_matched & ~is_kept & (stops != _REMOVED)))
        stops = np.where(assigned >= 0, assigned, self._platforms(calls, stops))
        found = Calls(owner, calls, sequences, stops, given.numbers("schedule_relationship", 0), planned, expected)
        delay = _plausible(entities.numbers("trip_update.delay"))
        return Updates(trips, relationship, delay, found if is_kept.all() else found.where(is_kept))

    def positions(self, messages: Messages) -> Positions:
        entities = messages.having("vehicle")
        trips = self._named(entities, "vehicle", messages.times[entities.owner])
        texts = (entities[path] for path in ("vehicle.vehicle.id", "vehicle.vehicle.label", "id"))
        vehicles = pc.coalesce(*(pc.if_else(pc.equal(one, ""), None, one) for one in texts), "")
        lon, lat = (entities.numbers(f"vehicle.position.{axis}") for axis in ("longitude", "latitude"))
        is_nowhere = (np.hypot(lon, lat) < 0.01) | (abs(lon) > 180) | (abs(lat) > 90)
        self._blame("no_position", vehicles, np.flatnonzero(is_nowhere))
        lon, lat = (np.where(is_nowhere | np.isnan(lon + lat), np.nan, axis) for axis in (lon, lat))

        sequences, stops = (
            entities.numbers("vehicle.current_stop_sequence", -1),
            self._stops(entities["vehicle.stop_id"]),
        )
        since_start = trips.measured - trips.of_runs("base")
        calls = find_calls(self.schedule, np.arange(len(lon)), trips.of_runs("pattern"), sequences, stops, since_start)
        status = entities.numbers("vehicle.current_status", -1)
        return Positions(trips, vehicles, lon, lat, calls, sequences, self._platforms(calls, stops), status)

    def stop_ids(self, stops: Numbers | None = None) -> pa.Array:
        """Of these numbers, or by number."""
        ids = pa.chunked_array([self.schedule.stops.texts, pa.array([None, *self.other_stops], pa.string())])
        return (ids if stops is None else ids.take(pa.array(stops, mask=stops < 0))).combine_chunks()

    def _named(self, entities: Parts, part: str, sent: Numbers, moments: Numbers | None = None) -> Named:
        label = pc.coalesce(entities[f"{part}.trip.trip_id"], entities["id"])
        measured, is_finer = entities.seconds(f"{part}.timestamp")
        is_ahead = measured > sent + CLOCK_SECONDS
        self._blame("milliseconds", label, np.flatnonzero(is_finer))
        self._blame("clock", label, np.flatnonzero(is_ahead))
        measured = np.where(np.isnan(measured) | is_ahead, sent, measured)

        texts = [entities[f"{part}.trip.{name}"].cast(pa.string()) for name in _DESCRIPTOR]
        texts[0] = pc.coalesce(texts[0], entities[f"{part}.trip.modified_trip.affected_trip_id"])
        texts += [entities[f"{part}.trip_properties.{name}"] if part == "trip_update" else "" for name in _COPY]
        spans = pa.array(((sent if moments is None else moments) // _MOMENT_SECONDS).astype(np.int64)).cast(pa.string())
        keys = pc.binary_join_element_wise(*texts, spans, part, _SEPARATOR, null_handling="replace").dictionary_encode()
        found = [self._run_of(key) for key in keys.dictionary.to_pylist()]
        places = np.cumsum([run is not None for run in found], dtype=np.int64) - 1
        places[[run is None for run in found]] = -1
        return Named(entities, [run for run in found if run], places[np.asarray(keys.indices)], sent, measured)

    def _run_of(self, key: str) -> Run | None:
        if key not in self._found:
            *texts, span, part = key.split(_SEPARATOR)
            try:
                if len(texts) != len(Naming._fields):
                    raise UnmatchedError("unknown_trip", repr(texts[0]))
                naming, moment = Naming(*texts), (int(span) + 0.5) * _MOMENT_SECONDS
                # A vehicle between two trips, or on a route alone, names none.
                is_named = naming.trip_id or naming.start_time
                self._found[key] = (
                    find_run(self.schedule, self.names, naming, moment, part == "vehicle") if is_named else None
                )
            except UnmatchedError as error:
                self._found[key] = error.with_traceback(None)
        if isinstance(found := self._found[key], UnmatchedError):
            self.faults.add(found.args[0], found.args[1:])
            return None
        return found

    def _stops(self, ids: pa.Array) -> Numbers:
        def number(given: str) -> int:
            if (stop_id := self.names("stop", given)) is None:
                return _REMOVED
            if (known := self.schedule.stops.by_id.get(stop_id)) is not None:
                return known
            beyond = len(self.schedule.stops.ids) + 1 + len(self.other_stops)
            return self.other_stops.setdefault(stop_id.replace("\0", "")[:200], beyond)

        if ids.null_count == len(ids):
            return np.full(len(ids), -1)
        encoded = ids.dictionary_encode()
        numbers = np.array([*(number(one) if one else -1 for one in encoded.dictionary.to_pylist()), -1])
        return np.asarray(numbers[np.asarray(encoded.indices.fill_null(-1))])

    def _platforms(self, calls: Numbers, stops: Numbers) -> Numbers:
        """The stop that was named, if it is another platform of the call's station, and else the call's own."""
        known, own = (
            self.schedule.stops,
            self.schedule.calls.stop[calls] if len(self.schedule.calls.stop) else 0 * calls,
        )
        is_sibling = (known.station[known.known(stops)] == known.station[own]) & (stops != known.station[own])
        return np.where((calls < 0) | (is_sibling & (stops >= 0)), stops, own)

    def _blame(self, kind: str, labels: pa.Array, rows: Numbers) -> None:
        if len(rows):
            self.faults.add(kind, pc.unique(labels.take(rows)).fill_null("one without an id").to_pylist())


def planned_times(schedule: Schedule, calls: Numbers, bases: Numbers) -> Numbers:
    if not len(schedule.calls.stop):
        return np.full((2, len(calls)), np.nan)
    offsets = np.stack([schedule.calls.arrives[calls], schedule.calls.departs[calls]])
    return np.asarray(np.where(calls < 0, np.nan, bases + offsets))


def _plausible(delays: Numbers) -> Numbers:
    return np.where(abs(delays) > _HALF_DAY, np.nan, delays)
