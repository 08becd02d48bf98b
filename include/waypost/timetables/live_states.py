"""Whether each realtime feed of a timetable counts now, and what in it matches nothing."""

from collections.abc import Mapping
from typing import Any

from waypost import clock
from waypost.config import Config
from waypost.realtime.faults import in_words
from waypost.store.database import Connection, records
from waypost.words import counted

Told = dict[str, Any]
NO_MESSAGE: Told = {
    "state": "empty",
    "version": None,
    "sent_at": None,
    "trips": 0,
    "vehicles": 0,
    "alerts": 0,
    "faults": [],
}
WHY_NOT_LIVE = {
    "empty": "has no message yet",
    "expired": "has expired",
    "frozen": "repeats old news",
    "clock": "has a clock that is ahead",
    "unreadable": "cannot be read",
    "outdated": "has yet to be read for this timetable",
}
_MOST_NAMED = 3


def live_states(connection: Connection, _config: Config) -> dict[tuple[str, str], Told]:
    rows = records(connection, f"SELECT dataset, feed, {', '.join(NO_MESSAGE)} FROM waypost.live_states")
    return {(row.pop("dataset"), row.pop("feed")): row | {"sent_at": clock.iso(row["sent_at"])} for row in rows}


def unmatched_in(feed: Told) -> int:
    return sum(one["count"] for one in feed["faults"] if one["fault"] in ("unknown_trip", "trip_not_running"))


def described(feeds: Mapping[str, Told]) -> list[str]:
    live = [one for one in feeds.values() if one["state"] == "live"]
    totals = (counted(sum(one[f"{name}s"] for one in live), name) for name in ("trip", "vehicle", "alert"))
    lines = [
        f"{feed} {WHY_NOT_LIVE[one['state']]}, so the schedule stands in."
        for feed, one in feeds.items()
        if one not in live
    ]
    lines += [f"{feed}: {in_words(fault)}" for feed, one in feeds.items() if one in live for fault in one["faults"]]
    more = [f"And {len(lines) - _MOST_NAMED} more."] if lines[_MOST_NAMED:] else []
    return [*([f"Live: {', '.join(totals)}"] if live else []), *lines[:_MOST_NAMED], *more]
