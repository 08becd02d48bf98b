"""One service day, from its messages and its timetable to the TIDES tables. It needs no database."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from waypost.archives import predictions, sightings
from waypost.archives.figures import ROLLUPS, counted_by
from waypost.archives.ledger import Ledger
from waypost.archives.messages import Stamp, label_of
from waypost.archives.recordings import Gap, Recording, Timeline
from waypost.archives.settings import OnTime
from waypost.archives.sightings import Shapes, Sightings
from waypost.formats.realtime_tables import Numbers, decode
from waypost.realtime.faults import Faults
from waypost.realtime.resolving import SKIPPED, Resolver
from waypost.realtime.runs import DAY_TURNS, Names
from waypost.realtime.schedule import Schedule
from waypost.store.duck import Duck

SOURCES = ("status", "prediction", "position")
_BATCH_BYTES = 4 * 2**20
# Before the day's first trip, for cancellations and layovers, and after its last, for delays.
_MARGIN_SECONDS = 2 * 3600


@dataclass(frozen=True)
class Timetable:
    schedule: Schedule
    shapes: Shapes
    # By feed.
    names: Callable[[str], Names]


@dataclass(frozen=True)
class Day:
    """What comes of it beside the session's tables, which are the `DERIVED`."""

    # The instants between which its messages were read.
    window: tuple[int, int]
    own_hours: tuple[int, int]
    messages: int
    faults: Faults
    gaps: list[Gap]
    fixes: dict[str, Numbers]
    # What the numbers in `fixes` stand for.
    names: dict[str, pa.Array]


def own_hours(schedule: Schedule, day: date) -> tuple[int, int]:
    """Each instant is in those of one day."""
    return schedule.origin(day) + DAY_TURNS, schedule.origin(day + timedelta(1)) + DAY_TURNS


def derive(
    duck: Duck, recording: Recording, timetable: Timetable, day: date, on_time: OnTime, now: int | None = None
) -> Day:
    """A silence since the last message is a gap until `now`."""
    schedule = timetable.schedule
    ledger, faults, other_stops = Ledger(schedule, day), Faults(), dict[str, int]()
    begins, ends = own_hours(schedule, day)
    planned = ledger["planned"]
    since = int(planned.min(initial=begins + _MARGIN_SECONDS)) - _MARGIN_SECONDS
    until = int(planned.max(initial=ends - _MARGIN_SECONDS)) + _MARGIN_SECONDS
    first, last = recording.span() or (0, 0)
    seen, gaps, covered, count = Sightings(ledger), list[Gap](), list[Numbers](), 0

    for feed in recording.feeds(since, until):
        stamps = recording.stamps(feed, since, until)
        timeline, resolver = Timeline.of(stamps), Resolver(schedule, timetable.names(feed), other_stops=other_stops)
        own = [one for one in stamps if begins <= one.at < ends]
        silences = list(timeline.gaps(feed, min(until, max(now or 0, last))))
        gaps += [
            Gap(feed, max(one.starts, begins), min(one.ends, ends), one.is_frozen)
            for one in silences
            if one.starts < ends and one.ends > begins
        ]
        count += len(own)
        _count_faults(faults, feed, own, timeline, silences)
        times = np.array([one.at for one in timeline.news], float)
        following = np.where(np.diff(times, append=np.inf) <= timeline.gap_seconds, np.roll(times, -1), np.nan)
        covered += [times] if any(one.news for one in timeline.news) else []
        for rows, contents in _batches(recording, feed, timeline.news, (begins, ends)):
            is_own = begins <= times[rows.start] < ends
            resolver.faults = faults if is_own else Faults()
            messages = decode(contents, times[rows].tolist())
            resolver.faults.add("unreadable", (label_of(feed, timeline.news[rows][nth]) for nth in messages.unreadable))
            predictions.note(ledger, resolver.updates(messages), following[rows])
            seen.note(resolver.positions(messages), is_own)

    fixes, stop_ids = seen.settle(), Resolver(schedule, other_stops=other_stops).stop_ids()
    names = {"vehicle": seen.names(), "stop": stop_ids, "run": pa.array([run.name for run in ledger.runs], pa.string())}
    duck.create(
        "calls", _calls(ledger, sightings.observed(ledger, fixes, timetable.shapes, names["vehicle"], faults), names)
    )
    duck.create("runs", _runs(ledger, np.sort(np.concatenate([np.zeros(0), *covered]))))
    variables = {"day": day, "origin": schedule.origin(day), "first": first, "last": last, **on_time.model_dump()}
    duck.run("archives/visits", **variables)
    for name, keys in ROLLUPS.items():
        duck.execute(f"CREATE OR REPLACE TABLE {name} AS {counted_by(keys, 'stop_visits')}")
    return Day((since, until), (begins, ends), count, faults, gaps, fixes, names)


def _count_faults(faults: Faults, feed: str, own: list[Stamp], timeline: Timeline, silences: list[Gap]) -> None:
    for one in own:
        if one.fault:
            faults.add(one.fault, [label_of(feed, one)])
    frozen = [gap for gap in silences if gap.is_frozen]
    stuck = {one for one in timeline.repeats if any(gap.starts < one.at < gap.ends for gap in frozen)}
    faults.add("frozen", (label_of(feed, one) for one in stuck.intersection(own)))


def _batches(
    recording: Recording, feed: str, stamps: list[Stamp], bounds: tuple[int, int]
) -> Iterator[tuple[slice, list[bytes]]]:
    """None reaches across one of the bounds."""
    cuts = {len(stamps), *np.searchsorted([one.at for one in stamps], bounds).tolist()}
    contents, size = [], 0
    for beyond, content in enumerate(recording.contents(feed, stamps), 1):
        contents.append(content)
        if (size := size + len(content)) > _BATCH_BYTES or beyond in cuts:
            yield slice(beyond - len(contents), beyond), contents
            contents, size = [], 0


def _calls(ledger: Ledger, seen: sightings.Seen, names: dict[str, pa.Array]) -> pa.Table:
    """The best evidence for each time. A vehicle also drives past a stop that it skips."""
    is_skipped = ledger["relationship"] == SKIPPED
    evidence = np.stack([seen.by_status, predictions.observed(ledger), np.where(is_skipped, np.nan, seen.by_position)])
    best = np.argmax(~np.isnan(evidence), axis=0)
    times = np.take_along_axis(evidence, best[None], 0)[0]
    times[1] = np.where(times[1] < times[0], times[0], times[1])
    calls, known, stops = ledger["call"], ledger.schedule.calls, ledger.schedule.stops

    def whole(values: Numbers) -> pa.Array:
        return pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)

    stop_names = pa.array([*stops.names, None], pa.string())
    columns = {
        "run": ledger["run"],
        "is_scheduled": calls >= 0,
        "sequence": pa.array(ledger["sequence"], mask=ledger["sequence"] < 0),
        "stop_id": names["stop"].take(ledger["stop"]),
        "stop_name": stop_names.take(stops.known(ledger["stop"])),
        "vehicle_id": names["vehicle"].take(pa.array(seen.vehicle, mask=seen.vehicle < 0)),
        "is_timepoint": pa.array(~np.append(known.is_estimated, True)[calls], mask=calls < 0),
        "is_skipped": is_skipped,
        "lon": pa.array(stops.lon[stops.known(ledger["stop"])], from_pandas=True),
        "lat": pa.array(stops.lat[stops.known(ledger["stop"])], from_pandas=True),
        "expected": whole(np.fmax(*ledger["expected"])),
    }
    for event, name in enumerate(("arrival", "departure")):
        columns |= {f"planned_{name}": whole(ledger["planned"][event]), name: whole(times[event])}
        columns[f"{name}_source"] = pa.array(SOURCES).take(pa.array(best[event], mask=np.isnan(times[event])))
    return pa.table(columns)


def _runs(ledger: Ledger, recorded: Numbers) -> pa.Table:
    """`recorded` are the times of messages, without which nobody could have seen a trip."""
    schedule, rows = ledger.schedule, []
    taken = {(run.trip_id, run.stands_for) for run in ledger.runs if run.stands_for not in (None, run.base)}
    bases = np.array([run.base for run in ledger.runs])
    ends = bases + np.array([schedule.lasts[run.pattern] for run in ledger.runs])
    is_recorded = (np.searchsorted(recorded, ends, "right") > np.searchsorted(recorded, bases)).tolist()
    for number, run in enumerate(ledger.runs):
        _, is_cancelled, vehicle = ledger.last_words.get(number, (0, False, None))
        route, trip = schedule.routes.get(run.route_id, {}), run.trip
        rows.append(
            (
                number,
                run.name,
                trip and trip.trip_id,
                run.kind,
                run.route_id,
                route.get("route_short_name") or route.get("route_long_name") or run.route_id,
                run.direction_id,
                *((trip.shape_id, trip.block_id) if trip else (None, None)),
                vehicle and vehicle.replace("\0", ""),
                is_cancelled,
                is_recorded[number],
                (run.trip_id, run.base) in taken,
            )
        )
    return pa.table(list(zip(*rows, strict=True)) or [[]] * len(_RUNS), schema=_RUNS)


_RUNS = pa.schema(
    {
        "run": pa.int32(),
        **dict.fromkeys(("trip_id_performed", "trip_id_scheduled", "kind", "route_id", "route_name"), pa.string()),
        "direction_id": pa.int32(),
        **dict.fromkeys(("shape_id", "block_id", "announced_vehicle"), pa.string()),
        **dict.fromkeys(("is_cancelled", "is_recorded", "is_stood_for"), pa.bool_()),
    }
)
