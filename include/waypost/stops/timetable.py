"""Reduce the national GTFS feed to its Swiss stops and the distinct patterns that its trips follow."""

from pathlib import Path

from waypost.gtfs.reader import open_feed, require_files
from waypost.gtfs.service import service_days
from waypost.store.artifacts import Facts
from waypost.store.duck import Duck
from waypost.tabular.csv_table import Columns, csv_view
from waypost.tabular.text import Reading

TABLES = ("gtfs_stops", "gtfs_routes", "gtfs_patterns", "gtfs_trip_groups")
# Each file with the script that reads it, in the order that they depend on each other.
_FILES = {
    "stops": (
        "gtfs_stops",
        Columns(
            ("stop_id", "stop_name", "stop_lat", "stop_lon"),
            ("stop_code", "location_type", "parent_station", "platform_code", "original_stop_id", "didok"),
        ),
    ),
    "routes": (
        "gtfs_routes",
        Columns(("route_id", "route_type"), ("agency_id", "route_short_name", "route_long_name", "route_desc")),
    ),
    "trips": ("gtfs_trips", Columns(("trip_id", "route_id"), ("direction_id", "trip_headsign", "trip_short_name"))),
    "stop_times": ("gtfs_calls", Columns(("trip_id", "stop_id", "stop_sequence"))),
}


def read_timetable(duck: Duck, path: Path, reading: Reading) -> Facts:
    duck.execute("SET preserve_insertion_order = false")
    with open_feed(path, reading) as feed:
        require_files(feed.files, [(f"{name}.txt",) for name in _FILES])
        for name, (script, columns) in _FILES.items():
            with (
                feed.open(f"{name}.txt") as stream,
                csv_view(duck, f"{name}_txt", stream, f"GTFS {name}.txt", columns, reading),
            ):
                duck.run(f"stops/sources/{script}")
        service = service_days(feed)
    duck.run("stops/sources/gtfs_patterns")
    counted = {"stops": "gtfs_stops", "routes": "gtfs_routes", "trips": "trips", "stop times": "calls"}
    return {"counts": {what: duck.count(table) for what, table in counted.items()}, "service": service}
