"""How the trips and the days of service differ."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from waypost.formats.diffs.days import DAY_TYPES, as_dates
from waypost.formats.diffs.network import natural
from waypost.formats.diffs.pairing import Pairing
from waypost.formats.diffs.trips import Trips, clock_time
from waypost.formats.gtfs.encoded import Hashes, Rows, mixed

KINDS = ("added", "removed", "retimed", "rerouted", "redated")
# A trip that leaves further than this from another is another trip, unless its id says otherwise.
SHIFT_MINUTES = 30
# A minute in a key. It is large, since the repeats of one key count upwards.
_STEP = 0x9E3779B97F4A7C15


def compare_trips(old: Trips, new: Trips, listed: slice) -> dict[str, Any]:
    """`listed` says which trips of each kind are the examples."""
    pairing = _pair(old, new)
    now = np.flatnonzero(pairing.partners >= 0)
    was = pairing.partners[now]
    rerouted = old.stops[was] != new.stops[now]
    retimed = ~rerouted & ((old.times[was] != new.times[now]) | (old.start[was] != new.start[now]))
    redated = ~rerouted & ~retimed & (old.day_types[was] != new.day_types[now])
    found = {"added": pairing.new, "removed": pairing.old}
    found |= {"retimed": now[retimed], "rerouted": now[rerouted], "redated": now[redated]}
    examples = {}
    for kind, trips in found.items():
        side = old if kind == "removed" else new
        first = trips[np.lexsort((side.ids[trips], side.start[trips], side.day_types[trips]))[listed]].tolist()
        examples[kind] = [
            side.told(one) | ({} if side is old else _before(old, new, pairing.partners[one], one)) for one in first
        ]
    return {
        **{kind: len(trips) for kind, trips in found.items()},
        "unchanged": int((~(rerouted | retimed | redated)).sum()),
        "by_route": _by_route(old, new, found),
        "examples": examples,
        "examples_skipped": listed.start or 0,
    }


def compare_dates(old: Trips, new: Trips) -> dict[str, Any]:
    before, after = (
        {
            day: total
            for day, total in zip(as_dates(side.days.ordinals), side.daily_totals().tolist(), strict=True)
            if total
        }
        for side in (old, new)
    )
    typical = [{name: int(side.runs[runs].sum()) for name, runs in side.typical_days().items()} for side in (old, new)]
    return {
        "old": [min(before), max(before)] if before else None,
        "new": [min(after), max(after)] if after else None,
        "added": _periods([day for day in after if day not in before], [*after]),
        "removed": _periods([day for day in before if day not in after], [*before]),
        "changed": _periods([day for day in after if before.get(day, after[day]) != after[day]], [*after]),
        "typical_trips": {name: [side[name] for side in typical] for name in DAY_TYPES},
    }


def _pair(old: Trips, new: Trips) -> Pairing:
    pairing = Pairing(old.table.rows, new.table.rows)
    pairing.old, pairing.new = _without_repeats(old, new), _without_repeats(new, old)

    def by(key: Callable[[Trips], Hashes]) -> int:
        return pairing.by(key(old), key(new))

    kept = by(lambda side: mixed(side.run, side.day_types, side.ids))
    renumbered = by(lambda side: mixed(side.run, side.dates)) + by(lambda side: mixed(side.run, side.day_types))
    by(lambda side: side.run)
    if kept >= renumbered:
        by(lambda side: mixed(side.route, side.ids, side.stops, side.day_types))
    if kept > renumbered:
        by(lambda side: mixed(side.route, side.ids))

    def likenesses(side: Trips) -> list[Hashes]:
        parts = (side.stops, side.first_stop, side.last_stop, side.direction)
        keys = [
            mixed(side.route, side.day_types, part, nth) + (side.start // 60).astype(np.uint64) * _STEP
            for nth, part in enumerate(parts)
        ]
        return [*keys[:-1], np.where(side.direction < 0, np.uint64(0), keys[-1])]

    keys = list(zip(likenesses(old), likenesses(new), strict=True))
    for minutes in sorted(range(-SHIFT_MINUTES, SHIFT_MINUTES + 1), key=abs):
        for old_keys, new_keys in keys:
            pairing.by(old_keys + np.uint64(minutes * _STEP % 2**64), new_keys)
    return pairing


def _without_repeats(side: Trips, other: Trips) -> Rows:
    """A trip that is listed for term time and again for the holidays is one, unless the other feed has those days."""
    in_common = np.isin(side.days.ordinals, other.days.ordinals)
    is_beyond = ~side.table["service_id"].mapped(np.asarray(side.days.runs[:, in_common].any(axis=1)))
    order = np.lexsort((side.dates, is_beyond))
    _, firsts, groups = np.unique(mixed(side.run, side.day_types)[order], return_index=True, return_inverse=True)
    kept: Rows = order[~is_beyond[order] | (side.dates[order] == side.dates[order][firsts][groups])]
    return np.sort(kept)


def _before(old: Trips, new: Trips, was: int, now: int) -> dict[str, Any]:
    if was < 0:
        return {}
    before, after = dict(old.stops_of(was)), dict(new.stops_of(now))
    return {
        "was": old.told(was),
        "stops_added": [name for token, name in after.items() if token not in before and name not in before.values()],
        "stops_dropped": [name for token, name in before.items() if token not in after and name not in after.values()],
    }


def _by_route(old: Trips, new: Trips, found: dict[str, Rows]) -> list[dict[str, Any]]:
    """Each route with a change: its trips, and the span of a typical day before and after."""
    counts = {kind: Counter((old if kind == "removed" else new).route[trips].tolist()) for kind, trips in found.items()}
    routes: dict[int, dict[str, Any]] = {
        token: {
            "route": None,
            **{kind: counts[kind][token] for kind in KINDS},
            "typical": {name: [None, None] for name in DAY_TYPES},
        }
        for token in set().union(*counts.values())
    }
    for place, side in enumerate((old, new)):
        order, typical = np.argsort(side.route, kind="stable"), side.typical_days()
        for trips in np.split(order, np.flatnonzero(np.diff(side.route[order])) + 1) if len(order) else ():
            if route := routes.get(int(side.route[trips[0]])):
                route["route"] = side.route_label(trips[0])
                for name, runs in typical.items():
                    if len(own := trips[runs[trips]]):
                        first, last = clock_time(side.start[own].min()), clock_time(side.last_start[own].max())
                        route["typical"][name][place] = {
                            "trips": int(side.runs[own].sum()),
                            "first": first,
                            "last": last,
                        }
    return sorted(routes.values(), key=lambda route: (natural(route["route"]), str(route)))


def _periods(days: list[str], served: list[str]) -> list[dict[str, Any]]:
    """Days that follow each other among those with service make one period."""
    places, periods = {day: place for place, day in enumerate(served)}, list[dict[str, Any]]()
    for day in days:
        if periods and places[periods[-1]["last"]] == places[day] - 1:
            periods[-1] |= {"last": day, "days": periods[-1]["days"] + 1}
        else:
            periods.append({"first": day, "last": day, "days": 1})
    return periods
