"""A timetable for deriving, from a GTFS file. It is read as the timetable's own tables are."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from waypost import clock
from waypost.archives.deriving import Timetable
from waypost.errors import BadInputError
from waypost.formats.gtfs import cells
from waypost.formats.gtfs.calendar import Calendar
from waypost.formats.gtfs.encoded import read_encoded
from waypost.formats.gtfs.reader import Feed, open_feed, require_files
from waypost.formats.realtime_tables import Numbers
from waypost.formats.tabular.text import Reading
from waypost.realtime.runs import Names, unchanged
from waypost.realtime.schedule import TABLES, Schedule
from waypost.timetables.converting import convert, service_years

_FILES = ("stops.txt", "routes.txt", "trips.txt", "stop_times.txt", "frequencies.txt")


def read_timetable(path: Path, reading: Reading, names: Callable[[str], Names] = lambda _: unchanged) -> Timetable:
    with open_feed(path, reading) as feed:
        require_files(feed.files)
        tables = {
            name: pa.concat_tables(
                [pa.schema(TABLES[name]).empty_table(), *(_typed(name, batch) for batch in batches)]
            ).combine_chunks()
            for file in _FILES
            for name, batches in convert(feed, file).tables.items()
        }
        years = [row for batch in service_years(Calendar.of(feed)) for row in batch.to_pylist()]
        zone = zone_of(feed)

    @cache
    def shapes() -> dict[str, tuple[Numbers, Numbers]]:
        with open_feed(path, reading) as feed:
            return _shapes(feed)

    schedule = Schedule(tables, {(row["service_id"], row["year"]): row["days"] for row in years}, zone)
    return Timetable(schedule, lambda shape_id: shapes().get(shape_id), names)


def zone_of(feed: Feed) -> str:
    for given in feed.distinct("agency.txt", "agency_timezone").to_pylist():
        if zone := clock.zone_named(given):
            return zone
    raise BadInputError("GTFS agency.txt has no valid agency_timezone, so its times cannot be placed.")


def _typed(name: str, batch: pa.RecordBatch) -> pa.Table:
    return pa.table(batch.select(list(TABLES[name]))).cast(pa.schema(TABLES[name]))


def _shapes(feed: Feed) -> dict[str, tuple[Numbers, Numbers]]:
    table = read_encoded(feed, "shapes.txt")
    lon, lat = (
        table[name].mapped(cells.typed(name, table[name].values).to_numpy(zero_copy_only=False))
        for name in ("shape_pt_lon", "shape_pt_lat")
    )
    order = np.lexsort((table.integers("shape_pt_sequence"), table["shape_id"].codes))
    order = order[(abs(lon[order]) <= 180) & (abs(lat[order]) <= 90)]
    parts = np.split(order, 1 + np.flatnonzero(np.diff(table["shape_id"].codes[order].astype(int))))
    return {table["shape_id"].text(rows[0]): (lon[rows], lat[rows]) for rows in parts if len(rows) > 1}
