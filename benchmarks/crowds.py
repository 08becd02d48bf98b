"""Thousands of stops or places on one coordinate, or with one name, through `waypost run`."""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from command import run_dag
from places import Bench
from waypost.deploy.postgres import PrivatePostgres
from waypost.paths import Home
from waypost.samples.network import Point, Size, invent_network
from waypost.samples.osm_file import Quality, node_xml, write_osm_xml
from waypost.samples.overture_rows import render
from waypost.samples.stops import write_config, write_sources

SPOT = Point(47, 8)
STOPS = {
    "spread out": lambda station: station,
    "on one coordinate": lambda station: on_the_spot(station),
    "with one name": lambda station: replace(station, name="Post"),
    "with one name, on one coordinate": lambda station: replace(on_the_spot(station), name="Post"),
    "with one name and number, on one coordinate": lambda station: replace(
        on_the_spot(station), name="Post", number=8500001
    ),
}
STOPS["that are all duplicates"] = lambda station: replace(
    station,
    name="Post",
    number=8500001,
    position=SPOT,
    platforms=[replace(one, position=SPOT, label="1") for one in station.platforms],
)
PLACES = {
    "spread out": (False, False),
    "on one coordinate": (True, False),
    "with one name": (False, True),
    "with one name, on one coordinate": (True, True),
}


def on_the_spot(station):
    return replace(station, position=SPOT, platforms=[replace(one, position=SPOT) for one in station.platforms])


def stops(folder, size):
    """Half of the OSM nodes lack their number, so that every rule has work."""
    home, config = Home(folder / "home"), folder / "waypost.toml"
    network = invent_network(Size(size // 2, size // 50, 4, 10), seed=1)
    for title, crowd in STOPS.items():
        write_sources(
            replace(network, stations=[*map(crowd, network.stations)]), folder, Quality(0, 0.5, median_offset_metres=0)
        )
        write_config(config, ".")
        run = run_dag(home, config, "stops_refresh", {"allow_shrink": True})
        print(f"{size:,} stops {title}: {run.seconds:.1f} s, {run.memory} ({run.breakdown})")


def places(folder, size):
    for title, (one_spot, one_name) in PLACES.items():
        # Each in a new home, since the check would hold a crowd's lost links against the one before.
        bench, osm = Bench(folder, size, seed=1), folder / "osm.xml"
        crowd = bench.world.first.copy()
        if one_spot:
            crowd["lat"], crowd["lon"] = SPOT.lat, SPOT.lon
        table = render(crowd)
        if one_name:
            kiosks = pa.array([{"primary": "Kiosk"}] * size, table.schema.field("names").type)
            table = table.set_column(table.column_names.index("names"), "names", kiosks)
        names = [one["primary"] for one in table["names"].to_pylist()]
        spots = map(Point, np.ascontiguousarray(crowd["lat"]), np.ascontiguousarray(crowd["lon"]), strict=True)
        nodes = enumerate(zip(spots, names, strict=True), 1)
        write_osm_xml((node_xml(nth, at, {"shop": "yes", "name": name}) for nth, (at, name) in nodes), osm)
        bench.mirror.publish_tables(bench.latest, [[table]])
        bench.configure(f'[assets.osm]\nurl = "{osm}"', osm="osm", search=True)
        run = run_dag(bench.home, bench.config, "places_refresh")
        with PrivatePostgres(bench.home).running() as postgres, postgres.database("waypost").connect() as connection:
            (links,) = connection.execute("SELECT count(*) FROM places.osm_links").fetchone()
            for _ in range(2):
                started = time.perf_counter()
                connection.execute("SELECT * FROM places.search(%s, 8, 47)", names[:1]).fetchall()
            search = f"search {1000 * (time.perf_counter() - started):.0f} ms"
        print(
            f"{size:,} places {title}: {run.seconds:.1f} s, {run.memory}, {links:,} links, {search} ({run.breakdown})"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=5000)
    size = parser.parse_args().size
    sys.stdout.reconfigure(line_buffering=True)
    for job in (stops, places):
        with tempfile.TemporaryDirectory() as folder:
            job(Path(folder), size)


if __name__ == "__main__":
    main()
