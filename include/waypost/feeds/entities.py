"""One realtime input made ready to combine: split by feed type, with the published schedule's ids."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from google.transit.gtfs_realtime_pb2 import FeedEntity, FeedMessage, TripDescriptor

from waypost.feeds.schedule_ids import IdMap, ScheduleIds

# Detours, and the shapes and stops that they add, travel with the trip updates.
_TYPE_OF_PART = {"vehicle": "vehicle_positions", "alert": "alerts"}
_NOT_SCHEDULED = (TripDescriptor.ADDED, TripDescriptor.NEW)


@dataclass
class Prepared:
    timestamp: int
    entities: dict[str, list[FeedEntity]] = field(default_factory=lambda: defaultdict(list))
    unknown_trips: set[str] = field(default_factory=set)
    unknown_stops: set[str] = field(default_factory=set)
    # Entities about nothing but what the schedule pipeline removed.
    removed: int = 0


def prepare(message: FeedMessage, timestamp: int, id_map: IdMap, schedule: ScheduleIds | None) -> Prepared:
    prepared, mapper = Prepared(timestamp), _Mapper(id_map)
    for whole in message.entity:
        parts = [
            described.name
            for described, _ in whole.ListFields()
            if described.message_type and not described.is_extension
        ]
        for part in parts:
            entity = whole
            if len(parts) > 1:
                entity = FeedEntity()
                entity.CopyFrom(whole)
                for other in set(parts) - {part}:
                    entity.ClearField(other)
            if getattr(mapper, part)(getattr(entity, part)):
                prepared.entities[_TYPE_OF_PART.get(part, "trip_updates")].append(entity)
            else:
                prepared.removed += 1
    if schedule:
        prepared.unknown_trips = mapper.trips - schedule.trips - {""}
        prepared.unknown_stops = mapper.stops - schedule.stops - mapper.added_stops - {""}
    return prepared


@dataclass
class _Mapper:
    """A method for each part of an entity. It renames in place, and returns whether anything is left to publish."""

    id_map: IdMap
    trips: set[str] = field(default_factory=set)
    stops: set[str] = field(default_factory=set)
    added_stops: set[str] = field(default_factory=set)

    def trip_update(self, update: Any) -> bool:
        if not self._trip(update.trip):
            return False
        calls = update.stop_time_update
        had_calls = len(calls) > 0
        if "stop" in self.id_map:
            self._keep(calls, self._call)
        self.stops.update([call.stop_id for call in calls])
        if update.HasField("trip_properties"):
            self._rename_or_clear(update.trip_properties, "shape_id", "shape")
        return len(calls) > 0 or not had_calls

    def vehicle(self, position: Any) -> bool:
        if position.HasField("trip") and not self._trip(position.trip, is_vehicle=True):
            return False
        if not self._rename_or_clear(position, "stop_id", "stop"):
            position.ClearField("current_stop_sequence")
        self.stops.add(position.stop_id)
        return True

    def alert(self, alert: Any) -> bool:
        had_subjects = len(alert.informed_entity) > 0
        self._keep(alert.informed_entity, self._subject)
        return len(alert.informed_entity) > 0 or not had_subjects

    def trip_modifications(self, detour: Any) -> bool:
        trips = self.id_map.get("trip", {})
        for selected in detour.selected_trips:
            selected.trip_ids[:] = filter(None, (trips.get(trip, trip) for trip in selected.trip_ids))
            self.trips.update(selected.trip_ids)
            self._rename_or_clear(selected, "shape_id", "shape")
        for change in detour.modifications:
            for name in ("start_stop_selector", "end_stop_selector"):
                self._rename(getattr(change, name), "stop_id", "stop")
            self._keep(change.replacement_stops, lambda stop: self._rename(stop, "stop_id", "stop"))
        self._keep(detour.selected_trips, lambda selected: bool(selected.trip_ids))
        return len(detour.selected_trips) > 0

    def stop(self, stop: Any) -> bool:
        self.added_stops.add(stop.stop_id)
        self._rename_or_clear(stop, "parent_station", "stop")
        return True

    def shape(self, _shape: Any) -> bool:
        return True

    def _call(self, call: Any) -> bool:
        if call.HasField("stop_time_properties"):
            self._rename_or_clear(call.stop_time_properties, "assigned_stop_id", "stop")
        return self._rename(call, "stop_id", "stop")

    def _subject(self, selector: Any) -> bool:
        if not all(self._rename(selector, f"{kind}_id", kind) for kind in ("agency", "route", "stop")):
            return False
        self.stops.add(selector.stop_id)
        return not selector.HasField("trip") or self._trip(selector.trip)

    def _trip(self, trip: Any, is_vehicle: bool = False) -> bool:
        if self.id_map:
            is_kept = self._rename(trip, "trip_id", "trip") and self._rename(trip, "route_id", "route")
            if not (is_kept and self._rename(trip.modified_trip, "affected_trip_id", "trip")):
                return False
        # A vehicle on a duplicated trip names the copy, which no schedule has.
        is_copy = is_vehicle and trip.schedule_relationship == TripDescriptor.DUPLICATED
        if trip.schedule_relationship not in _NOT_SCHEDULED and not is_copy:
            self.trips.add(trip.trip_id)
        return True

    def _rename(self, holder: Any, name: str, kind: str) -> bool:
        """False if the id was removed."""
        old = getattr(holder, name)
        new = self.id_map.get(kind, {}).get(old, old)
        if new is not None and new != old:
            setattr(holder, name, new)
        return new is not None

    def _rename_or_clear(self, holder: Any, name: str, kind: str) -> bool:
        if not (is_kept := self._rename(holder, name, kind)):
            holder.ClearField(name)
        return is_kept

    @staticmethod
    def _keep(items: Any, is_kept: Any) -> None:
        for position in reversed([position for position, item in enumerate(items) if not is_kept(item)]):
            del items[position]
