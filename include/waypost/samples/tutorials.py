"""The files that the tutorials work on. `python -m waypost.samples.tutorials` writes them into `samples/`."""

import csv
import io
import zipfile
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq

from waypost import clock
from waypost.archives.timetable_files import read_timetable
from waypost.formats.tabular.text import PLAINLY
from waypost.samples import town
from waypost.samples.journeys import Journeys
from waypost.samples.osm_places import write_osm_places
from waypost.samples.overture_rows import render
from waypost.samples.overture_world import REALISTIC_MONTH, World

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_BERN = (7.40, 46.92, 7.50, 46.98)
_AGENCY = {"agency_id": "town", "agency_name": "Town Buses", "agency_url": "https://example.org"}


def write_samples(folder: Path) -> None:
    town.write_town(folder)
    with zipfile.ZipFile(folder / "gtfs.zip") as archive:
        network = {
            name.removesuffix(".txt"): list(csv.DictReader(io.StringIO(archive.read(name).decode())))
            for name in archive.namelist()
        }
    _write_timetable(folder / "gtfs.zip", network, hours=range(6, 22))
    _write_timetable(folder / "gtfs-cut.zip", network, hours=range(6, 8))

    write_realtime(folder)
    world = World(2000, seed=1, box=_BERN)
    pq.write_table(render(world.first), folder / "places.parquet")
    pq.write_table(render(world.a_month_after(world.first, REALISTIC_MONTH)), folder / "places-next.parquet")
    pq.write_table(render(world.first, "building"), folder / "buildings.parquet")
    write_osm_places(world.first, folder / "shops.osm")


def write_realtime(folder: Path) -> None:
    """Last week's trip updates, as an agency may have recorded them, and the message that it sends now."""
    schedule = read_timetable(folder / "gtfs.zip", PLAINLY).schedule
    now = int(clock.now().timestamp())
    today = schedule.day_at(now)
    with zipfile.ZipFile(folder / "last-week.zip", "w") as archive:
        for journeys in (Journeys(schedule, today - timedelta(days)) for days in range(8, 1, -1)):
            for moment in journeys.times(120):
                archive.writestr(f"trip_updates/{moment}.pb", journeys.trip_updates(moment))
    (folder / "trip_updates.pb").write_bytes(Journeys(schedule, today).trip_updates(now))


def _write_timetable(path: Path, network: dict[str, list[dict[str, str]]], hours: range) -> None:
    """The town's lines, each running once an hour on every day of the coming year."""
    start, end = (f"{clock.today() + timedelta(days=days):%Y%m%d}" for days in (-14, 365))
    town.write_tables(
        path,
        agency=[_AGENCY | {"agency_timezone": "Pacific/Auckland"}],
        calendar=[{"service_id": "daily", **dict.fromkeys(_DAYS, 1), "start_date": start, "end_date": end}],
        stops=network["stops"],
        routes=[route | {"agency_id": "town"} for route in network["routes"]],
        trips=[
            trip | {"trip_id": f"{trip['trip_id']}-{hour}", "service_id": "daily"}
            for trip in network["trips"]
            for hour in hours
        ],
        stop_times=[
            call
            | {"trip_id": f"{call['trip_id']}-{hour}"}
            | dict.fromkeys(("arrival_time", "departure_time"), f"{hour:02}:{2 * int(call['stop_sequence']):02}:00")
            for hour in hours
            for call in network["stop_times"]
        ],
    )


if __name__ == "__main__":
    write_samples(Path("samples"))
    print("Wrote", ", ".join(sorted(str(path) for path in Path("samples").iterdir())))
