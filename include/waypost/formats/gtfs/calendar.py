"""The one calendar: which of a feed's services run on which days. Days are ordinals, as `date.toordinal` gives."""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waypost.formats.gtfs.encoded import Column, Encoded, Rows, read_encoded
from waypost.formats.gtfs.reader import Feed
from waypost.formats.gtfs.spec import WEEKDAYS
from waypost.words import counted

FILES = ("calendar.txt", "calendar_dates.txt")
# Exporters write the year 1 for a start that was left empty, and 9999 for such an end. No day beyond these is listed.
YEARS = range(1970, 2200)
_SEARCHED_DAYS = 64

Runs = NDArray[np.bool_]


class Calendar:
    """A service is numbered by its place in `services`, which are by default all that the files name."""

    def __init__(self, files: Mapping[str, Encoded], services: pa.Array | None = None) -> None:
        weeks, dates = (files[name] for name in FILES)
        named = pc.unique(pa.concat_arrays([weeks["service_id"].values, dates["service_id"].values])).drop_null()
        self.services = named if services is None else services
        self._named = named
        every = Column(self.services, np.arange(len(self.services)))
        weekly, dated = (one["service_id"].mapped(one["service_id"].rows_in(every)) for one in (weeks, dates))

        starts, ends = weeks.integers("start_date"), weeks.integers("end_date")
        weekdays = np.array([weeks.integers(day) == 1 for day in WEEKDAYS]).T
        rows = _sorted_by(weekly, (weekly >= 0) & (starts > 0) & (starts <= ends) & weekdays.any(axis=1))
        self._weekly, self._starts, self._ends, self._weekdays = weekly[rows], starts[rows], ends[rows], weekdays[rows]

        days, kinds = dates.integers("date"), dates.integers("exception_type")
        rows = _sorted_by(days, (dated >= 0) & (days > 0) & np.isin(kinds, (1, 2)))
        self._dated, self._days, self._is_added = dated[rows], days[rows], kinds[rows] == 1
        self._files = files

    @classmethod
    def of(cls, feed: Feed, services: pa.Array | None = None) -> Calendar:
        return cls({name: read_encoded(feed, name) for name in FILES}, services)

    @property
    def named_days(self) -> Rows:
        """Each start and end of a period, and each added day."""
        return np.concatenate([self._starts, self._ends, self._days[self._is_added]])

    @property
    def days_off(self) -> Rows:
        """Each day that is taken from a service."""
        return np.asarray(self._days[~self._is_added])

    def unreadable(self) -> Iterator[str]:
        """A sentence for each column with dates that are none. Their rows say nothing."""
        for name, fields in zip(FILES, (("start_date", "end_date"), ("date",)), strict=True):
            table = self._files[name]
            for field in fields:
                if len(rows := np.flatnonzero(table.integers(field) < 0)):
                    some = ", ".join(
                        repr((text or "")[:40]) for text in pc.unique(table[field].texts(rows))[:3].to_pylist()
                    )
                    yield (
                        f"{name}: {field} is no date in {counted(len(rows), 'row')}, such as {some}."
                        " Write dates as YYYYMMDD."
                    )

    def idle_services(self) -> pa.Array:
        """The services that the files name with neither a day of the week nor an added date."""
        active = np.concatenate([self._weekly, self._dated[self._is_added]])
        idle = self.services.take(np.setdiff1d(np.arange(len(self.services)), active))
        return idle.filter(pc.is_in(idle, self._named))

    def runs(self, days: range) -> tuple[Rows, Runs]:
        """The services that run within these days, and for each a row with a column for each day."""
        ordinals = np.arange(days.start, days.stop)
        rows = np.flatnonzero((self._starts < days.stop) & (self._ends >= days.start))
        is_due = self._weekdays[rows][:, (ordinals - 1) % 7]
        is_due &= (self._starts[rows, None] <= ordinals) & (ordinals <= self._ends[rows, None])
        weekly, firsts = np.unique(self._weekly[rows], return_index=True)
        within = slice(*np.searchsorted(self._days, (days.start, days.stop)))
        services = np.union1d(weekly, self._dated[within])
        runs = np.zeros((len(services), len(days)), bool)
        runs[np.searchsorted(services, weekly)] = np.logical_or.reduceat(is_due, firsts)
        dated, columns = np.searchsorted(services, self._dated[within]), self._days[within] - days.start
        is_added = self._is_added[within]
        # A day that is both removed and added runs.
        runs[dated[~is_added], columns[~is_added]] = False
        runs[dated[is_added], columns[is_added]] = True
        is_running = runs.any(axis=1)
        return services[is_running], runs[is_running]

    def years(self) -> Iterator[tuple[int, Rows, Runs]]:
        """Each year with service, and what runs in it."""
        first, last = self.span() or (date.max, date.min)
        for year in range(max(first.year, YEARS.start), min(last.year + 1, YEARS.stop)):
            services, runs = self.runs(range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal()))
            if len(services):
                yield year, services, runs

    def span(self) -> tuple[date, date] | None:
        """The first and the last day on which anything runs."""
        added = self._days[self._is_added]
        starts, ends = np.concatenate([self._starts, added]), np.concatenate([self._ends, added])
        first, last = 0, date.max.toordinal()
        while not (days := self._running(first, first + _SEARCHED_DAYS)):
            if not (later := ends >= first + _SEARCHED_DAYS).any():
                return None
            first = max(first + _SEARCHED_DAYS, int(starts[later].min()))
        while not (last_days := self._running(last - _SEARCHED_DAYS, last + 1)):
            last = min(last - _SEARCHED_DAYS, int(ends[starts < last - _SEARCHED_DAYS].max()))
        return date.fromordinal(days[0]), date.fromordinal(last_days[-1])

    def _running(self, first: int, beyond: int) -> list[int]:
        return [first + int(day) for day in np.flatnonzero(self.runs(range(first, beyond))[1].any(axis=0))]


def calendar_of_trips(feed: Feed) -> Calendar:
    """A feed's calendar, without the services that no trip has."""
    return Calendar.of(feed, feed.distinct("trips.txt", "service_id"))


def service_days(feed: Feed) -> list[str] | None:
    """The first and the last day on which it has a trip. None if there is none, or it has no calendar of its own."""
    return [day.isoformat() for day in calendar_of_trips(feed).span() or ()] or None


def _sorted_by(keys: NDArray[np.integer], is_wanted: Runs) -> Rows:
    rows = np.flatnonzero(is_wanted)
    return rows[np.argsort(keys[rows], kind="stable")]
