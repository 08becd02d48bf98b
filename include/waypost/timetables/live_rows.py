"""One message as the rows of a timetable's live tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from google.transit.gtfs_realtime_pb2 import Alert, TripDescriptor, VehiclePosition

from waypost.formats.realtime import MAX_TIMESTAMP
from waypost.formats.realtime_tables import Messages, Numbers
from waypost.realtime.carrying import carry, has_passed
from waypost.realtime.resolving import SKIPPED, Calls, Positions, Resolver, Updates
from waypost.realtime.runs import Names, Run
from waypost.store.arrays import array_texts

Row = dict[str, Any]
# As `live_departures` reads them.
_HIDDEN, _SCHEDULED, _PREDICTED, _SKIPPED, _CANCELLED, _ADDED = range(6)
_CAN_BOARD, _IS_ESTIMATED = 8, 16
# A vehicle that has not reported for this long is no longer where it was.
OLD_SECONDS = 600
_STATUSES = {number: name.lower() for name, number in VehiclePosition.VehicleStopStatus.items()}
_TEXTS = {"header": "header_text", "description": "description_text", "url": "url"}
_KINDS = {"cause": Alert.Cause, "effect": Alert.Effect, "severity_level": Alert.SeverityLevel}


def run_rows(resolver: Resolver, updates: Updates) -> Iterator[Row]:
    schedule, trips = resolver.schedule, updates.trips
    scheduled = carry(schedule, updates, trips.run >= 0)[0]
    own = updates.calls.where(
        (updates.calls.call < 0) & ~np.isnan(np.fmax(np.fmax(*updates.calls.expected), updates.calls.planned[1]))
    )
    calls = Calls(
        *(np.concatenate(pair, axis=-1) for pair in zip(vars(scheduled).values(), vars(own).values(), strict=True))
    )
    is_last = np.diff(own.entity, append=-1) != 0
    marks = _statuses(updates, calls, np.append(has_passed(scheduled), np.zeros(len(is_last), bool)))
    marks += _CAN_BOARD * np.append(schedule.calls.can_board[scheduled.call], ~is_last)
    marks += _IS_ESTIMATED * np.append(schedule.calls.is_estimated[scheduled.call], np.zeros(len(is_last), bool))

    order = np.argsort(calls.entity, kind="stable")
    calls, bounds = calls.where(order), np.searchsorted(calls.entity[order], np.arange(len(trips.run) + 1))
    bases = np.where(trips.of_runs("pattern") < 0, trips.sent // 86_400 * 86_400, trips.of_runs("base"))

    def offsets(times: Numbers) -> pa.Array:
        return pa.array(times - bases[calls.entity], from_pandas=True).cast(pa.int32(), safe=False)

    arrays = {
        "stop_ids": resolver.stop_ids(calls.stop),
        "sequences": pa.array(calls.sequence % 2**31, mask=calls.sequence < 0),
        "arrives": offsets(calls.planned[0]),
        "departs": offsets(calls.planned[1]),
        "expected": offsets(np.fmax(*calls.expected)),
        "marks": pa.array(marks[order]),
    }
    if (headsigns := schedule.calls.headsign).null_count < len(headsigns):
        arrays["stop_headsigns"] = headsigns.take(pa.array(calls.call, mask=calls.call < 0))
    texts = {name: array_texts(values, bounds).to_pylist() for name, values in arrays.items()}
    stated = trips.entities["trip_update.trip_properties.trip_headsign"].to_pylist()
    for entity in np.flatnonzero(np.diff(bounds)).tolist():
        run = trips.runs[trips.run[entity]]
        terminus = int(schedule.stops.known(calls.stop[bounds[entity + 1] - 1]))
        about = _about(resolver, run)
        about["headsign"] = stated[entity] or (
            about["headsign"] if run.trip else [*schedule.stops.names[terminus : terminus + 1], None][0]
        )
        when = {"base": int(bases[entity]), "stands_for": run.stands_for, "is_added": run.kind != "Scheduled"}
        yield about | when | {name: rows[entity] for name, rows in texts.items()} | {"key": f"{run.day} {run.name}"}


def vehicle_rows(resolver: Resolver, found: Positions) -> Iterator[Row]:
    trips, calls = found.trips, resolver.schedule.calls
    sequences = (
        np.where(found.call >= 0, calls.sequence[found.call], found.sequence) if len(calls.stop) else found.sequence
    )
    numbers = {name: trips.entities.numbers(f"vehicle.position.{name}") for name in ("bearing", "speed")}
    numbers |= {"lon": found.lon.round(6), "lat": found.lat.round(6)}
    columns = {name: pa.array(values, mask=~np.isfinite(values)) for name, values in numbers.items()} | {
        "key": found.vehicle,
        "label": trips.entities["vehicle.vehicle.label"],
        "stop_id": resolver.stop_ids(found.stop),
        "stop_sequence": pa.array(sequences % 2**31, mask=sequences < 0),
        "seen_at": trips.measured.astype(np.int64),
    }
    is_recent = (trips.sent - trips.measured <= OLD_SECONDS).tolist()
    for nth, row in enumerate(pa.table(columns).to_pylist()):
        if is_recent[nth]:
            about = _about(resolver, trips.runs[trips.run[nth]]) if trips.run[nth] >= 0 else {}
            yield row | about | {"status": _STATUSES.get(found.status[nth])}


def alert_rows(names: Names, messages: Messages) -> Iterator[Row]:
    for entity in messages.having("alert").values.to_pylist():
        alert = entity["alert"]
        informed = [found for one in alert["informed_entity"] if (found := _subject(names, one))]
        translations = {
            name: {one["language"] or "": one["text"] for one in (alert[field] or {}).get("translation", ())}
            for name, field in _TEXTS.items()
        }
        periods = [{"starts": _instant(one["start"]), "ends": _instant(one["end"])} for one in alert["active_period"]]
        row = {name: texts.get("", next(iter(texts.values()), None)) for name, texts in translations.items()}
        row |= {
            name.partition("_")[0]: kind.Name(alert[name]).lower()
            for name, kind in _KINDS.items()
            if alert[name] in kind.values()
        }
        if informed or not alert["informed_entity"]:
            yield row | {
                "key": entity["id"] or "",
                "informed": informed,
                "periods": periods or [{}],
                "translations": translations,
            }


def _statuses(updates: Updates, calls: Calls, is_past: Numbers) -> Numbers:
    relationship, runs = updates.relationship[calls.entity], updates.trips.runs
    is_added = np.array([*(run.kind != "Scheduled" for run in runs), False])[updates.trips.run][calls.entity]
    cases = {
        _HIDDEN: (relationship == TripDescriptor.DELETED) | is_past,
        _CANCELLED: relationship == TripDescriptor.CANCELED,
        _SKIPPED: calls.relationship == SKIPPED,
        _ADDED: is_added | (calls.call < 0),
        _PREDICTED: ~np.isnan(calls.expected[1]),
    }
    statuses = np.select(list(cases.values()), list(cases), _SCHEDULED)
    calls.expected[:, np.isin(statuses, (_CANCELLED, _SKIPPED)) & ~np.isnan(calls.planned[1])] = np.nan
    return statuses


def _about(resolver: Resolver, run: Run) -> Row:
    return {
        "trip_id": run.trip_id,
        "service_date": run.day.isoformat(),
        "route_id": run.route_id,
        "route_short_name": resolver.schedule.routes.get(run.route_id, {}).get("route_short_name"),
        "direction_id": run.direction_id,
        "headsign": run.trip and run.trip.trip_headsign,
    }


def _subject(names: Names, selector: Row) -> Row | None:
    """None if it is about something that was removed from the timetable."""
    trip = selector.pop("trip") or {}
    selector |= {"trip_id": trip.get("trip_id"), "route_id": selector["route_id"] or trip.get("route_id")}
    given = {name: value for name, value in selector.items() if value not in (None, "")}
    given |= {name: names(name.removesuffix("_id"), value) for name, value in given.items() if isinstance(value, str)}
    return None if None in given.values() else given


def _instant(given: int | None) -> int | None:
    return min(given // 1000 if given > MAX_TIMESTAMP else given, MAX_TIMESTAMP) if given else None
