"""Prepared realtime inputs into one message for each feed type."""

from collections.abc import Mapping
from typing import Any

from google.transit.gtfs_realtime_pb2 import FeedEntity, FeedMessage

from waypost.feeds.entities import Prepared


def combine(sources: Mapping[str, Mapping[str, Prepared]], last_headers: Mapping[str, int]) -> dict[str, FeedMessage]:
    """`sources` has each type's inputs, by asset."""
    chosen = {kind: _with_unique_ids(kind, inputs) for kind, inputs in sources.items()}
    # By vendor and by what it is, the new id of each entity that others may refer to.
    renamed: dict[tuple[str, str, str], str] = {}
    for prepared, entity, new in (one for entities in chosen.values() for one in entities):
        for part in ("alert", "trip_modifications"):
            if entity.HasField(part):
                renamed.setdefault((prepared.vendor, part, entity.id), new)
    messages = {}
    for kind, inputs in sources.items():
        message = messages[kind] = FeedMessage()
        message.header.gtfs_realtime_version, message.header.incrementality = "2.0", message.header.FULL_DATASET
        message.header.timestamp = max((prepared.timestamp for prepared in inputs.values()), default=0)
        versions = {prepared.feed_version for prepared in inputs.values()} - {None}
        if len(versions) == 1 and isinstance(version := versions.pop(), str) and version:
            message.header.feed_version = version
        newest = max(message.header.timestamp, last_headers.get(kind, 0))
        for prepared, entity, new in chosen[kind]:
            added = message.entity.add()
            added.CopyFrom(entity)
            if new != entity.id:
                added.id = new
            if renamed:
                _follow(added, prepared.vendor, renamed)
            # The header must not make an older input's news look fresh.
            for part in ("trip_update", "vehicle") if prepared.timestamp < newest else ():
                if added.HasField(part) and not getattr(added, part).timestamp:
                    getattr(added, part).timestamp = prepared.timestamp
    return messages


def _with_unique_ids(kind: str, inputs: Mapping[str, Prepared]) -> list[tuple[Prepared, FeedEntity, str]]:
    seen: dict[str, tuple[str, Any]] = {}
    chosen = []
    for key, prepared in inputs.items():
        for entity in prepared.entities.get(kind, ()):
            new = entity.id
            if seen.get(new) != (prepared.vendor, entity):
                while new in seen:
                    new = f"{key}:{new}"
                seen[new] = prepared.vendor, entity
                chosen.append((prepared, entity, new))
    return chosen


def _follow(entity: Any, vendor: str, renamed: Mapping[tuple[str, str, str], str]) -> None:
    trips = [entity.trip_update.trip, entity.vehicle.trip, *(one.trip for one in entity.alert.informed_entity)]
    holders = [(trip.modified_trip, "modifications_id", "trip_modifications") for trip in trips]
    holders += [(change, "service_alert_id", "alert") for change in entity.trip_modifications.modifications]
    for holder, name, part in holders:
        if (old := getattr(holder, name)) and isinstance(old, str):
            # One that its own vendor lacks must not lead to another's.
            is_anothers = (vendor, part, old) not in renamed and any(
                kind == part and new == old for (_, kind, _), new in renamed.items()
            )
            setattr(holder, name, f"{vendor}:{old}" if is_anothers else renamed.get((vendor, part, old), old))
