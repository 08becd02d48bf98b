"""A timetable in memory, arranged for looking up trips and calls by the million."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime, time
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.formats.realtime_tables import Numbers

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
# What it needs of a timetable's stored tables.
TABLES: dict[str, dict[str, pa.DataType]] = {
    "stops": {"stop_id": _TEXT, "stop_name": _TEXT, "parent_station": _TEXT, "stop_lon": _REAL, "stop_lat": _REAL},
    "routes": {"route_id": _TEXT, "route_short_name": _TEXT, "route_long_name": _TEXT},
    "trips": {
        **dict.fromkeys(("trip_id", "route_id", "service_id", "trip_headsign", "shape_id", "block_id"), _TEXT),
        "direction_id": _WHOLE,
    },
    "trip_patterns": {"trip_id": _TEXT, "pattern": _WHOLE, "starts": _WHOLE},
    "pattern_calls": {
        **dict.fromkeys(("pattern", "stop_sequence", "arrives", "departs", "pickup_type", "timepoint"), _WHOLE),
        **dict.fromkeys(("arrival_time", "departure_time"), _WHOLE),
        **dict.fromkeys(("stop_id", "stop_headsign"), _TEXT),
    },
    "frequencies": {
        "trip_id": _TEXT,
        **dict.fromkeys(("start_time", "end_time", "headway_secs", "exact_times"), _WHOLE),
    },
}


def origin_of(day: date, zone: ZoneInfo) -> int:
    """GTFS counts from noon less twelve hours, which is not midnight on a day when clocks change."""
    return int(datetime.combine(day, time(12), zone).timestamp()) - 12 * 3600


class Period(NamedTuple):
    starts: range
    is_exact: bool


class Trip(NamedTuple):
    trip_id: str
    route_id: str
    service_id: str
    trip_headsign: str | None
    shape_id: str | None
    block_id: str | None
    direction_id: int | None
    pattern: int
    starts: int


class Stops:
    """A stop is its place in `ids`. Each array ends with a row for a stop that the timetable lacks."""

    def __init__(self, table: pa.Table) -> None:
        self.texts = table["stop_id"].combine_chunks()
        self.ids: list[str] = self.texts.to_pylist()
        self.names: list[str | None] = table["stop_name"].to_pylist()
        self.by_id = {stop_id: place for place, stop_id in enumerate(self.ids)}
        parents = np.asarray(pc.index_in(table["parent_station"], table["stop_id"].combine_chunks()).fill_null(-1))
        self.station = np.append(np.where(parents < 0, np.arange(len(parents)), parents), len(parents))
        self.lon, self.lat = (np.append(table[name].to_numpy(), np.nan) for name in ("stop_lon", "stop_lat"))

    def known(self, stops: Numbers) -> Numbers:
        """Their rows in the arrays."""
        return np.where((stops < 0) | (stops > len(self.ids)), len(self.ids), stops)


class Calls:
    """The timed calls of all patterns, in order. Times count from the start of a trip."""

    def __init__(self, table: pa.Table, stops: pa.Table, station: Numbers, patterns: int) -> None:
        table = table.filter(table["departs"].is_valid()).sort_by(
            [("pattern", "ascending"), ("stop_sequence", "ascending")]
        )
        self.pattern, self.sequence, self.arrives, self.departs = (
            table[name].fill_null(0).to_numpy() for name in ("pattern", "stop_sequence", "arrives", "departs")
        )
        self.stop = np.asarray(pc.index_in(table["stop_id"], stops["stop_id"].combine_chunks()).fill_null(len(stops)))
        self.headsign = table["stop_headsign"].combine_chunks()
        # The pattern -1, of a run that has none, is at the end and empty.
        self.size = np.bincount(self.pattern, minlength=patterns + 1)
        self.first = np.cumsum(self.size) - self.size
        self.can_board = table["pickup_type"].fill_null(0).to_numpy() != 1
        self.can_board[(self.first + self.size - 1)[self.size > 0]] = False
        is_timed = pc.coalesce(table["departure_time"], table["arrival_time"]).is_valid().to_numpy()
        self.is_estimated = ~is_timed | (table["timepoint"].fill_null(1).to_numpy() == 0)
        self.by_sequence, self.by_stop, self.by_station = (
            Index(self.pattern, values) for values in (self.sequence, self.stop, station[self.stop])
        )

    def of(self, pattern: int) -> slice:
        return slice(self.first[pattern], self.first[pattern] + self.size[pattern])


class Index:
    """Finds the calls of a pattern that have some value."""

    def __init__(self, patterns: Numbers, values: Numbers) -> None:
        keys = (patterns << 32) + values
        self.order = np.argsort(keys, kind="stable")
        self.keys = np.append(keys[self.order], [2**62, 2**62])
        self.order = np.append(self.order, -1)

    def find(self, patterns: Numbers, values: Numbers) -> tuple[Numbers, Numbers]:
        """The first such call or -1, and whether there is another."""
        keys = np.where(values < 0, -1, (patterns << 32) + values)
        places = np.searchsorted(self.keys, keys)
        return np.where(self.keys[places] == keys, self.order[places], -1), self.keys[places + 1] == keys


class Schedule:
    def __init__(self, tables: Mapping[str, pa.Table], services: Mapping[tuple[str, int], bytes], zone: str) -> None:
        """`services` has a bit for each day of a year on which a service runs."""
        self.zone, self._services, self._origins = ZoneInfo(zone), services, dict[int, int]()
        trips = tables["trips"].join(tables["trip_patterns"], "trip_id", join_type="inner", use_threads=False)
        patterns = (pc.max(tables["trip_patterns"]["pattern"]).as_py() or 0) + 1
        self.stops = Stops(tables["stops"])
        self.calls = Calls(tables["pattern_calls"], tables["stops"], self.stops.station, patterns)
        ends = np.append(self.calls.departs, 0)[
            np.where(self.calls.size > 0, self.calls.first + self.calls.size - 1, -1)
        ]
        self.lasts: list[int] = ends.tolist()
        trips = trips.filter(self.calls.size[trips["pattern"].to_numpy()] > 0).sort_by("trip_id")
        self.trips = {
            row[0]: Trip(*row) for row in zip(*(trips[name].to_pylist() for name in Trip._fields), strict=True)
        }
        self.routes = {row["route_id"]: row for row in tables["routes"].to_pylist()}
        self.periods: dict[str, list[Period]] = {}
        for row in tables["frequencies"].to_pylist():
            if (row["headway_secs"] or 0) > 0 and (row["start_time"] or 0) < (row["end_time"] or 0):
                starts = range(row["start_time"] or 0, row["end_time"], row["headway_secs"])
                self.periods.setdefault(row["trip_id"], []).append(Period(starts, row["exact_times"] == 1))

    def runs_on(self, service_id: str, day: date) -> bool:
        bits, nth = self._services.get((service_id, day.year)), day.toordinal() - date(day.year, 1, 1).toordinal()
        return bool(bits and bits[nth >> 3] >> (nth & 7) & 1)

    def origin(self, day: date) -> int:
        if (ordinal := day.toordinal()) not in self._origins:
            self._origins[ordinal] = origin_of(day, self.zone)
        return self._origins[ordinal]

    def day_at(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, self.zone).date()

    def starts_of(self, trip: Trip) -> list[int]:
        periods = self.periods.get(trip.trip_id)
        return sorted({start for period in periods for start in period.starts}) if periods else [trip.starts]

    def trips_on(self, day: date) -> list[Trip]:
        running = {service for service, year in self._services if year == day.year and self.runs_on(service, day)}
        return [trip for trip in self.trips.values() if trip.service_id in running]

    @cached_property
    def by_route(self) -> dict[str, list[Trip]]:
        found: dict[Any, list[Trip]] = defaultdict(list)
        for trip in self.trips.values():
            found[trip.route_id].append(trip)
        return dict(found)
