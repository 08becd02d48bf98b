"""One realtime input made ready to combine: split by feed type, with the published schedule's ids."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from google.transit.gtfs_realtime_pb2 import EntitySelector, FeedEntity, FeedMessage, TripDescriptor

from waypost.feeds.lost_calls import ShortenedTrip
from waypost.feeds.published import Origin, Schedule, calls_of
from waypost.feeds.realtime_ids import NOT_SCHEDULED

# Detours, and the shapes and stops that they add, travel with the trip updates.
_TYPE_OF_PART = {"vehicle": "vehicle_positions", "alert": "alerts"}
_CALLED_OFF = (TripDescriptor.CANCELED, TripDescriptor.DELETED)


@dataclass
class Prepared:
    timestamp: int
    vendor: str
    feed_version: str | None = None
    entities: dict[str, list[FeedEntity]] = field(default_factory=lambda: defaultdict(list))
    unknown_trips: set[str] = field(default_factory=set)
    unknown_stops: set[str] = field(default_factory=set)
    # Entities about nothing but what the schedule pipeline removed.
    removed: int = 0

    def add(self, message: FeedMessage, mapper: Mapper) -> None:
        for whole in message.entity:
            fields = () if whole.is_deleted else whole.ListFields()
            parts = [described.name for described, _ in fields if described.message_type and not described.is_extension]
            whole.ClearField("is_deleted")
            for part in parts:
                entity = whole
                if len(parts) > 1:
                    entity = FeedEntity()
                    entity.CopyFrom(whole)
                    for other in set(parts) - {part}:
                        entity.ClearField(other)
                if getattr(mapper, part)(getattr(entity, part)):
                    self.entities[_TYPE_OF_PART.get(part, "trip_updates")].append(entity)
                else:
                    self.removed += 1
        if mapper.schedule:
            self.unknown_trips = mapper.trips - mapper.schedule.ids["trip"] - {""}
            self.unknown_stops = mapper.stops - mapper.schedule.ids["stop"] - mapper.added_stops - {""}
        self.feed_version = mapper.feed_version(message.header.feed_version)


@dataclass
class Mapper:
    """A method for each part of an entity. It renames in place, and returns whether anything is left to publish."""

    schedule: Schedule | None
    origin: Origin
    # By kind and id, the names of what the vendor's realtime has introduced.
    introduced: Mapping[tuple[str, str], str]
    trips: set[str] = field(default_factory=set)
    stops: set[str] = field(default_factory=set)
    added_stops: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._renames = bool(self.origin.own or self.introduced)

    def feed_version(self, named: str) -> str | None:
        """A merge has a version of its own, which stands for the vendor's if that is the one in it."""
        if not named or not (self.origin.prefix and self.origin.own and self.schedule):
            return named or None
        return (self.schedule.feed_version or "") if named == self.origin.own.feed_version else ""

    def trip_update(self, update: Any) -> bool:
        calls, shortened = (
            update.stop_time_update,
            self._shortened(update.trip.trip_id, update.trip.schedule_relationship),
        )
        if not self._trip(update.trip):
            return False
        had_calls = len(calls) > 0
        if shortened and update.trip.schedule_relationship != TripDescriptor.REPLACEMENT:
            shortened.pass_on(calls)
            _move_start(update.trip_properties, shortened)
        if self._renames:
            _keep(calls, self._call)
            self._rename(update.vehicle, "id", "vehicle")
            self._rename(update.trip_properties, "trip_id", "trip")
            self._rename_or_clear(update.trip_properties, "shape_id", "shape")
        self.stops.update([call.stop_id for call in calls])
        return len(calls) > 0 or not had_calls or update.trip.schedule_relationship in _CALLED_OFF

    def vehicle(self, position: Any) -> bool:
        shortened = self._shortened(position.trip.trip_id, position.trip.schedule_relationship)
        if position.HasField("trip") and not self._trip(position.trip, is_vehicle=True):
            return False
        self._rename(position.vehicle, "id", "vehicle")
        is_lost = (
            shortened
            and position.HasField("current_stop_sequence")
            and shortened.has_lost(position.current_stop_sequence)
        )
        if not self._rename(position, "stop_id", "stop") or is_lost:
            for name in ("stop_id", "current_stop_sequence", "current_status"):
                position.ClearField(name)
        self.stops.add(position.stop_id)
        return True

    def alert(self, alert: Any) -> bool:
        subjects = alert.informed_entity
        had_subjects = len(subjects) > 0
        _keep(subjects, self._subject)
        # All buses, in a merge, are this vendor's buses.
        agencies = self._agencies()
        for subject in list(subjects) if agencies else ():
            if [described.name for described, _ in subject.ListFields()] == ["route_type"]:
                subject.agency_id = agencies[0]
                subjects.extend(EntitySelector(agency_id=one, route_type=subject.route_type) for one in agencies[1:])
        return len(subjects) > 0 or not had_subjects

    def trip_modifications(self, detour: Any) -> bool:
        named = (trip for selected in detour.selected_trips for trip in selected.trip_ids)
        if shortened := self._shortened(next(named, "")):
            detour.start_times[:] = [*map(shortened.moved_start, detour.start_times)]
        for selected in detour.selected_trips:
            selected.trip_ids[:] = [*filter(None, (self.published("trip", trip) for trip in selected.trip_ids))]
            self.trips.update(selected.trip_ids)
            self._rename_or_clear(selected, "shape_id", "shape")
        for change in detour.modifications:
            if shortened:
                shortened.narrow(change)
            for name in ("start_stop_selector", "end_stop_selector"):
                self._rename(getattr(change, name), "stop_id", "stop")
            _keep(change.replacement_stops, lambda stop: self._rename(stop, "stop_id", "stop"))
        _keep(detour.selected_trips, lambda selected: bool(selected.trip_ids))
        return len(detour.selected_trips) > 0

    def stop(self, stop: Any) -> bool:
        for name, kind in (("parent_station", "stop"), ("zone_id", "zone"), ("level_id", "level")):
            self._rename_or_clear(stop, name, kind)
        is_kept = self._rename(stop, "stop_id", "stop")
        self.added_stops.add(stop.stop_id)
        return is_kept

    def shape(self, shape: Any) -> bool:
        return self._rename(shape, "shape_id", "shape")

    def _call(self, call: Any) -> bool:
        if call.HasField("stop_time_properties"):
            assigned = call.stop_time_properties.assigned_stop_id
            # A train that is moved to a removed platform still makes this call.
            if (
                not self._rename_or_clear(call.stop_time_properties, "assigned_stop_id", "stop")
                and call.stop_id == assigned
                and call.HasField("stop_sequence")
            ):
                call.ClearField("stop_id")
        return self._rename(call, "stop_id", "stop")

    def _subject(self, selector: Any) -> bool:
        if not all(self._rename(selector, f"{kind}_id", kind) for kind in ("agency", "route", "stop")):
            return False
        self.stops.add(selector.stop_id)
        return not selector.HasField("trip") or self._trip(selector.trip)

    def _trip(self, trip: Any, is_vehicle: bool = False) -> bool:
        if self._renames:
            _move_start(trip, self._shortened(trip.trip_id, trip.schedule_relationship))
            _move_start(trip.modified_trip, self._shortened(trip.modified_trip.affected_trip_id))
            is_kept = self._rename(trip, "trip_id", "trip") and self._rename(trip, "route_id", "route")
            if not (is_kept and self._rename(trip.modified_trip, "affected_trip_id", "trip")):
                return False
        # A vehicle on a duplicated trip names the copy, which no schedule has.
        is_copy = is_vehicle and trip.schedule_relationship == TripDescriptor.DUPLICATED
        if trip.schedule_relationship not in NOT_SCHEDULED and not is_copy:
            self.trips.add(trip.trip_id)
        return True

    def _shortened(self, trip: str, relationship: int = TripDescriptor.SCHEDULED) -> ShortenedTrip | None:
        if trip not in self.origin.shortened or relationship in NOT_SCHEDULED:
            return None
        stops = self.origin.changed["stop"]
        return ShortenedTrip(calls_of(self.origin, trip), lambda stop: stops.get(stop or "", "") is None)

    def _agencies(self) -> list[str]:
        """The vendor's in a merge, which names one that has no id."""
        origin = self.origin
        if not (origin.prefix and origin.own and self.schedule):
            return []
        own, changed = origin.own.ids["agency"] or {f"{origin.prefix}agency"}, origin.changed.get("agency", {})
        return sorted(self.schedule.ids["agency"] & {changed.get(agency) or agency for agency in own})

    def published(self, kind: str, old: str) -> str | None:
        """The published id, or None if it was removed. An id is read in its own vendor's schedule only."""
        origin = self.origin
        own = origin.own.ids.get(kind, ()) if origin.own else ()
        is_borrowed = origin.is_partial and not (kind == "trip" and own)
        if old in own or is_borrowed or kind == "agency":
            if old in (changed := origin.changed.get(kind, {})):
                return changed[old]
            if old in own or (is_borrowed and self.schedule and old in self.schedule.ids.get(kind, ())):
                return old
        new = self.introduced.get((kind, old), old)
        taken = self.schedule.ids.get(kind, ()) if self.schedule and origin.prefix else ()
        if new in taken or (origin.is_always_prefixed and kind != "vehicle"):
            new = origin.prefix + old
        while new in taken:
            new += "~"
        return new

    def _rename(self, holder: Any, name: str, kind: str) -> bool:
        """Give a field its published id. Returns False if the id was removed."""
        # Text that is not UTF-8 comes as bytes, and is in no schedule.
        if not self._renames or not (old := getattr(holder, name)) or not isinstance(old, str):
            return True
        if (new := self.published(kind, old)) not in (None, old):
            setattr(holder, name, new)
        return new is not None

    def _rename_or_clear(self, holder: Any, name: str, kind: str) -> bool:
        if not (is_kept := self._rename(holder, name, kind)):
            holder.ClearField(name)
        return is_kept


def _move_start(holder: Any, shortened: ShortenedTrip | None) -> None:
    if shortened and holder.start_time:
        holder.start_time = shortened.moved_start(holder.start_time)


def _keep(items: Any, is_kept: Callable[[Any], bool]) -> None:
    for position in reversed([position for position, item in enumerate(items) if not is_kept(item)]):
        del items[position]
