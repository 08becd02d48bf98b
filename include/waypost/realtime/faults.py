"""What was wrong with some messages, counted by the messages, trips, stops or vehicles that it concerns."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

KINDS = {
    "empty": "Empty messages",
    "web_page": "Web pages instead of messages",
    "unreadable": "Messages that are cut off, or are no GTFS-Realtime",
    "refused": "Fetches that failed, or brought no message",
    "clock": "Messages, trips or vehicles whose clock is off",
    "frozen": "Messages that repeat old news",
    "milliseconds": "Messages, trips or vehicles with milliseconds for seconds",
    "unknown_trip": "Trips that the timetable lacks",
    "trip_not_running": "Trips that do not run at that time",
    "unknown_stop": "Stops that are not on their trip",
    "implausible_time": "Trips or vehicles with times that are half a day off",
    "no_position": "Vehicles at 0, 0 or off the globe",
    "wrong_trip": "Vehicles on the wrong trip",
}
# A header that is further than this from the time of arrival is of a wrong clock.
CLOCK_SECONDS = 900
_EXAMPLES, _EXAMPLE_LENGTH = 5, 200


@dataclass
class Faults:
    subjects: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, kind: str, subjects: Iterable[object]) -> None:
        self.subjects[kind].update(str(one) for one in subjects)

    def listed(self) -> list[dict[str, Any]]:
        return [
            {"fault": kind, "count": len(found), "examples": [_plain(one) for one in sorted(found)[:_EXAMPLES]]}
            for kind in KINDS
            if (found := self.subjects.get(kind))
        ]


def in_words(fault: dict[str, Any]) -> str:
    return f"{KINDS[fault['fault']]}: {fault['count']:,}, such as {', '.join(fault['examples'][:3])}."


def _plain(text: str) -> str:
    return text[:_EXAMPLE_LENGTH].replace("\0", "")
