"""What changes from which date: the days on which two feeds run other trips, gathered by how they differ."""

from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import mode
from typing import Any

import numpy as np

from waypost.formats.diffs.days import as_dates, in_words
from waypost.formats.diffs.network import natural
from waypost.formats.diffs.trips import Trips
from waypost.formats.gtfs.encoded import Hashes, Rows, mixed

_MOST_PERIODS = 40
_MOST_ROUTES = 12
# After the old feed's end, a day is compared with the usual one of these last weeks.
_LAST_WEEKS = 8


def compare_periods(old: Trips, new: Trips) -> list[dict[str, Any]]:
    """In order of their first days. Of very many, those with the most days."""
    before, after = _signatures(old), _signatures(new)
    alike: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for now, was in enumerate(_counterparts(old, new, before)):
        if was is not None and before[was] != after[now]:
            alike[(after[now] - before[was]) % 2**64].append((was, now))
    longest = sorted(alike.values(), key=len, reverse=True)[:_MOST_PERIODS]
    return [_told(old, new, days) for days in sorted(longest, key=lambda days: days[0][1])]


def _signatures(side: Trips) -> list[int]:
    """For each day, a number that is equal where the same trips run."""
    by_service = np.zeros(len(side.days.runs), np.uint64)
    np.add.at(by_service, side.table["service_id"].codes, side.run)
    return list(np.einsum("s,sd->d", by_service, side.days.runs).tolist())


def _counterparts(old: Trips, new: Trips, signatures: list[int]) -> list[int | None]:
    """For each of the new feed's days, the old feed's day to compare it with."""
    days = old.days.ordinals.tolist()
    places, usual = {day: place for place, day in enumerate(days)}, {}
    for last in range(max(0, len(days) - 7), len(days)):
        weeks = range(last, -1, -7)[:_LAST_WEEKS]
        signature = mode(signatures[place] for place in weeks)
        usual[days[last] % 7] = next(place for place in weeks if signatures[place] == signature)
    return [
        places.get(day, usual.get(day % 7) if days and day > days[-1] else None) for day in new.days.ordinals.tolist()
    ]


def _told(old: Trips, new: Trips, days: list[tuple[int, int]]) -> dict[str, Any]:
    ordinals = new.days.ordinals[[now for _, now in days]]
    gone: Rows
    came: Rows
    gone, came = (
        np.flatnonzero(side.table["service_id"].mapped(side.days.runs[:, day]))
        for side, day in zip((old, new), days[0], strict=True)
    )
    trips = [int(old.runs[gone].sum()), int(new.runs[came].sum())]

    def pair_off(key: Callable[[Trips], Hashes]) -> int:
        nonlocal gone, came
        count, was, now = len(came), key(old)[gone], key(new)[came]
        gone, came = _surplus(gone, was, now), _surplus(came, now, was)
        return count - len(came)

    pair_off(lambda side: side.run)
    routes = {side.route_label(trip) for side, some in ((old, gone), (new, came)) for trip in some.tolist()}
    retimed = pair_off(lambda side: mixed(side.route, side.stops))
    rerouted = pair_off(lambda side: mixed(side.route, side.direction))
    first, last = as_dates(ordinals[[0, -1]])
    types = sum({{5: 2, 6: 4}.get(weekday, 1) for weekday in ((ordinals - 1) % 7).tolist()})
    return {
        "first": first,
        "last": last,
        "days": len(days),
        "on": in_words(types),
        "trips": trips,
        "added": len(came),
        "removed": len(gone),
        "retimed": retimed,
        "rerouted": rerouted,
        "route_count": len(routes),
        "routes": sorted(routes, key=natural)[:_MOST_ROUTES],
    }


def _surplus(trips: Rows, keys: Hashes, others: Hashes) -> Rows:
    """The trips that are left when each of the other keys has taken one."""
    available, is_left = Counter(others.tolist()), []
    for key in keys.tolist():
        available[key] -= 1
        is_left.append(available[key] < 0)
    return np.compress(is_left, trips)
