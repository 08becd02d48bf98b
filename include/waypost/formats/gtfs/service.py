"""How many trips a feed runs on each day, and from that the dates which it really covers. Days are ordinals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from waypost.formats.gtfs import calendar
from waypost.formats.gtfs.encoded import Encoded, Rows, read_encoded
from waypost.formats.gtfs.reader import Feed

# A week has its ordinary service with this part of a busy one's trips, and a day with this part of its weekday's.
FULL_WEEK, _FULL_DAY = 0.6, 0.4
# An event of a few days is in fewer seven-day stretches than this.
_BUSY_RANK = 11
_LONG_WEEKEND = 4
_SHORTEST_SEASON = 21

Counts = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Service:
    # From the first day with a trip to the last.
    days: range
    runs: Counts
    # The dates that its calendar names, and those among them that it takes from a service.
    stated: range = range(0)
    days_off: frozenset[int] = frozenset()
    # The days from which most trips belong to services that had not run before.
    openings: tuple[int, ...] = ()

    @classmethod
    def of(cls, files: Mapping[str, Encoded]) -> Service:
        trips = files["trips.txt"]
        owners, _, repeats, _ = headways(files["frequencies.txt"], trips)
        each = np.where(np.isin(np.arange(trips.rows), owners), 0, 1)
        np.add.at(each, owners, repeats)
        ids = trips["service_id"]
        weights, dates = (
            np.bincount(ids.codes, each, len(ids.values)).astype(np.int64),
            calendar.Calendar(files, ids.values),
        )
        parts, firsts, lasts = [], np.full(len(weights), 2**31), np.zeros(len(weights), np.int64)
        for year, services, runs in dates.years():
            start = date(year, 1, 1).toordinal()
            parts.append((start, np.einsum("s,sd->d", weights[services], runs)))
            firsts[services] = np.minimum(firsts[services], start + runs.argmax(axis=1))
            lasts[services] = start + runs.shape[1] - 1 - runs[:, ::-1].argmax(axis=1)
        plain, named = _summed(parts), np.concatenate([dates.named_days, dates.days_off])
        lasting = lasts - firsts >= _SHORTEST_SEASON
        openings = plain._openings(firsts[lasting], weights[lasting])
        stated = range(named.min(), named.max() + 1) if len(named) else range(0)
        return cls(plain.days, plain.runs, stated, frozenset(dates.days_off.tolist()), openings)

    @classmethod
    def read(cls, feed: Feed) -> Service:
        files = {name: read_encoded(feed, name) for name in (*calendar.FILES, "frequencies.txt")}
        wanted = ("service_id", "trip_id") if files["frequencies.txt"].rows else ("service_id",)
        return cls.of(files | {"trips.txt": Encoded.of(feed.columns("trips.txt", wanted))})

    @staticmethod
    def joined(parts: Iterable[tuple[Service, range]]) -> Service:
        """The service of several feeds, each on its own days."""
        parts = [(service, common(days, service.days)) for service, days in parts]
        plain = _summed([(days.start, service.on(days)) for service, days in parts if days])
        openings = sorted(day for service, days in parts for day in service.openings if day in days[7:])
        return Service(plain.days, plain.runs, openings=tuple(openings))

    def on(self, days: range) -> Counts:
        found, own = np.zeros(len(days), np.int64), common(days, self.days)
        if own:
            found[own.start - days.start : own.stop - days.start] = self.runs[own.start - self.days.start :][: len(own)]
        return found

    def typical(self, days: range) -> dict[int, int]:
        """By weekday from 0 for Monday, its trips on the median one of these days. Holidays hardly count."""
        runs = self.on(days)
        return {(day - 1) % 7: int(np.sort(runs[nth::7])[len(runs[nth::7]) // 2]) for nth, day in enumerate(days[:7])}

    @cached_property
    def covered(self) -> range:
        """The dates with its ordinary level of service. A few trips that start early, or run on, do not count."""
        weeks = np.convolve(self.runs, np.ones(7, np.int64), "valid") if len(self.runs) > 7 else self.runs[:0]
        if not len(weeks):
            return self._with_days_off(self.days)
        busy = np.sort(weeks)[-min(_BUSY_RANK, (len(weeks) + 1) // 2)]
        full = np.flatnonzero(weeks >= FULL_WEEK * busy)
        days = self.days[full[0] : full[-1] + 7]
        first, last = self._first_full(days[:7], days[:28]), self._first_full(days[:-8:-1], days[-28:])
        return self._with_days_off(range(first, last + 1))

    @cached_property
    def span(self) -> range:
        """All dates that it says anything of."""
        return range(min(self.days.start, self.covered.start), max(self.days.stop, self.covered.stop))

    def _first_full(self, edge: range, nearby: range) -> int:
        usual = self.typical(nearby)
        full = (day for day in edge if self.runs[day - self.days.start] >= max(1, _FULL_DAY * usual[(day - 1) % 7]))
        return next(full, edge[0])

    def _with_days_off(self, days: range) -> range:
        """A period may begin or end with a holiday, or with a weekend on which nothing ever runs."""

        def reaches(edge: range, nearby: range) -> bool:
            usual = self.typical(nearby)
            return 0 < len(edge) <= _LONG_WEEKEND and all(
                day in self.days_off or not usual.get((day - 1) % 7) for day in edge
            )

        if not days or not self.stated:
            return days
        start = self.stated.start if reaches(range(self.stated.start, days.start), days[:28]) else days.start
        return range(start, self.stated.stop if reaches(range(days.stop, self.stated.stop), days[-28:]) else days.stop)

    def _openings(self, firsts: Rows, trips: Counts) -> tuple[int, ...]:
        found: list[int] = []
        for day in np.unique(firsts[firsts > self.days.start + 7]).tolist():
            starting = trips[(day <= firsts) & (firsts < day + 7)].sum()
            if 2 * starting > self.on(range(day, day + 7)).max() and day >= max(found, default=0) + _SHORTEST_SEASON:
                found.append(day)
        return tuple(found)


def headways(frequencies: Encoded, trips: Encoded) -> tuple[Rows, Rows, Rows, Rows]:
    """For each usable row of frequencies.txt: its trip's row, its start, its number of runs and their headway."""
    owners = frequencies["trip_id"].mapped(frequencies["trip_id"].rows_in(trips["trip_id"]))
    start, end, headway = (frequencies.integers(name) for name in ("start_time", "end_time", "headway_secs"))
    is_sound = (owners >= 0) & (start >= 0) & (end > start) & (headway > 0)
    owners, start, end, headway = (values[is_sound] for values in (owners, start, end, headway))
    return owners, start, (end - start - 1) // headway + 1, headway


def common(days: range, others: range) -> range:
    return range(max(days.start, others.start), min(days.stop, others.stop))


def _summed(parts: list[tuple[int, Counts]]) -> Service:
    """Each part is a first day, and the runs from then on."""
    first = min((start for start, _ in parts), default=0)
    runs = np.zeros(max((start + len(some) for start, some in parts), default=0) - first, np.int64)
    for start, some in parts:
        runs[start - first : start - first + len(some)] += some
    if not len(running := np.flatnonzero(runs).tolist()):
        return Service(range(0), runs[:0])
    return Service(range(first + running[0], first + running[-1] + 1), runs[running[0] : running[-1] + 1])
