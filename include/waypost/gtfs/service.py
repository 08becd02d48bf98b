"""The first and the last day on which a feed has a trip."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.gtfs.reader import Feed
from waypost.gtfs.spec import WEEKDAYS


def service_days(feed: Feed) -> list[str] | None:
    """In ISO 8601. None for a feed that has no such day, or no calendar of its own."""
    used = feed.distinct("trips.txt", "service_id")

    def rows(name: str, *columns: str) -> pa.Table:
        table = feed.columns(name, ["service_id", *columns])
        return table.filter(pc.is_in(table["service_id"], used))

    weeks, dates = (
        rows("calendar.txt", "start_date", "end_date", *WEEKDAYS),
        rows("calendar_dates.txt", "date", "exception_type"),
    )
    starts, ends, days = _ordinals(weeks["start_date"]), _ordinals(weeks["end_date"]), _ordinals(dates["date"])
    on_weekday = np.array([_is(weeks[day], "1") for day in WEEKDAYS], bool)
    is_running = on_weekday.any(axis=0) & (starts > 0) & (starts <= ends)
    is_removed = _is(dates["exception_type"], "2")

    def runs_on(day: int) -> bool:
        due = weeks["service_id"].filter(is_running & (starts <= day) & (day <= ends) & on_weekday[(day - 1) % 7])
        removed = dates["service_id"].filter(is_removed & (days == day)).combine_chunks()
        return len(due) > 0 and not pc.all(pc.is_in(due, removed)).as_py()

    added = days[_is(dates["exception_type"], "1") & (days > 0)]
    found = [int(added.min()), int(added.max())] if len(added) else []
    starts_of, ends_of = starts[is_running], ends[is_running]
    if first := _first(starts_of, ends_of, runs_on):
        found += [first, -_first(-ends_of, -starts_of, lambda day: runs_on(-day))]
    return [date.fromordinal(pick(found)).isoformat() for pick in (min, max)] if found else None


def _first(starts: np.ndarray, ends: np.ndarray, runs_on: Callable[[int], bool]) -> int:
    """Within the periods, or 0."""
    day = -date.max.toordinal()
    while (ends >= day).any():
        day = max(day, int(starts[ends >= day].min()))
        if runs_on(day):
            return day
        day += 1
    return 0


def _is(cells: pa.ChunkedArray, digit: str) -> np.ndarray:
    return np.asarray(pc.starts_with(cells, digit).fill_null(False), bool)


def _ordinals(cells: pa.ChunkedArray) -> np.ndarray:
    """0 for what is no date."""

    def ordinal(cell: str) -> int:
        with suppress(ValueError):
            return date.fromisoformat(cell).toordinal()
        return 0

    encoded = cells.fill_null("").combine_chunks().dictionary_encode()
    return np.asarray(pa.array(map(ordinal, encoded.dictionary.to_pylist()), pa.int32()).take(encoded.indices))
