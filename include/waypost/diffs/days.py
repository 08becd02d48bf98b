"""On which days each of a feed's services runs."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from waypost.gtfs.encoded import Column, Encoded, Hashes, mixed
from waypost.gtfs.spec import WEEKDAYS

# By the weekdays that they cover, from Monday.
DAY_TYPES = {"weekday": range(5), "saturday": range(5, 6), "sunday": range(6, 7)}
# Services times days. A calendar that runs for longer is compared from its start.
_MAX_CELLS = 40_000_000
_MAX_DAYS = 36_600


@dataclass(frozen=True)
class Days:
    ordinals: NDArray[np.int64]
    # A row for each of the trips' service ids, and a column for each day.
    runs: NDArray[np.bool_]

    def of_type(self, name: str) -> NDArray[np.bool_]:
        return np.isin((self.ordinals - 1) % 7, DAY_TYPES[name])

    def hashes(self) -> Hashes:
        day_hashes = mixed(self.ordinals)
        return np.array([day_hashes[row].sum() for row in self.runs], np.uint64)

    def types(self) -> NDArray[np.int64]:
        """As bits. A holiday does not make a Sunday service a weekday one."""
        shares = np.array(
            [self.runs[:, self.of_type(name)].sum(axis=1) / len(days) for name, days in DAY_TYPES.items()]
        )
        return np.asarray((shares > shares.max(axis=0) / 4).T @ [1, 2, 4])


def days_of(services: Column, calendar: Encoded, exceptions: Encoded) -> Days:
    every = Column(services.values, np.arange(len(services.values)))
    weekly, dated = (table["service_id"].mapped(table["service_id"].rows_in(every)) for table in (calendar, exceptions))
    starts, ends, days = calendar.integers("start_date"), calendar.integers("end_date"), exceptions.integers("date")
    is_weekly, is_dated = (weekly >= 0) & (starts > 0) & (ends >= starts), (dated >= 0) & (days > 0)
    is_added = exceptions.integers("exception_type") == 1
    bounds = np.concatenate([starts[is_weekly], ends[is_weekly], days[is_dated & is_added]])
    first, last = (int(bounds.min()), int(bounds.max())) if len(bounds) else (1, 0)
    longest = min(_MAX_DAYS, max(400, _MAX_CELLS // len(services.values)))
    ordinals = np.arange(first, min(last + 1, first + longest))
    runs = np.zeros((len(services.values), len(ordinals)), bool)
    flags, weekdays = np.array([calendar.integers(day) == 1 for day in WEEKDAYS]), (ordinals - 1) % 7
    for row in np.flatnonzero(is_weekly):
        period = slice(starts[row] - first, ends[row] - first + 1)
        runs[weekly[row], period] |= flags[weekdays[period], row]
    is_dated &= (days >= first) & (days < first + len(ordinals))
    runs[dated[is_dated], days[is_dated] - first] = is_added[is_dated]
    return Days(ordinals, runs)


def in_words(types: int) -> str:
    names = {0: "no day", 1: "weekdays", 2: "Saturdays", 3: "weekdays and Saturdays", 4: "Sundays", 6: "weekends"}
    return (names | {5: "weekdays and Sundays", 7: "every day"})[types]


def as_dates(ordinals: NDArray[np.int64]) -> list[str]:
    return [date.fromordinal(day).isoformat() for day in ordinals.tolist()]
