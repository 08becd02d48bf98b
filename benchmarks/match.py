"""Time `waypost match` on the real cities beside OSM Conflator, and on a generated national feed and a crowd."""

import os
import shutil
import tempfile
from pathlib import Path

import osmium

from command import WAYPOST, national_arguments, run_dag, timed
from waypost.paths import Home
from waypost.samples import town
from waypost.samples.network import NATIONAL, Point, invent_network
from waypost.samples.official_files import write_gtfs
from waypost.samples.osm_file import Quality, node_xml, write_osm, write_osm_xml

CONFLATOR_PROFILE = """
source = "GTFS"
no_dataset_id = True
query = [[("highway", "bus_stop")], [("public_transport", "platform")]]
max_distance = 100
duplicate_distance = 0
def dataset(file):
    import csv, io, zipfile
    rows = csv.DictReader(io.TextIOWrapper(zipfile.ZipFile(file).open("stops.txt"), "utf-8-sig"))
    return [
        SourcePoint(row["stop_id"], float(row["stop_lat"]), float(row["stop_lon"]), {"name": row["stop_name"]})
        for row in rows if row.get("location_type") in (None, "", "0")
    ]
"""


def report(title, feed, osm, folder):
    run = timed([WAYPOST, "match", feed, osm, "-o", folder / "out"])
    print(f"{title}: {run.seconds:.2f} s, {run.memory}. {run.output.partition(' Open')[0]}")


def report_conflator(city, folder):
    """It reads only XML, so it is given the stop nodes in that form, untimed."""
    with osmium.SimpleWriter(folder / "nodes.osm", overwrite=True) as writer:
        for node in osmium.FileProcessor(city / "osm.pbf", osmium.osm.NODE):
            if len(node.tags):
                writer.add(node.replace(version=1))
    (folder / "profile.py").write_text(CONFLATOR_PROFILE)
    files = ["-i", city / "gtfs.zip", "--osm", folder / "nodes.osm", "-o", folder / "josm.osm", "-l", folder / "list"]
    print(f"    OSM Conflator: {timed(['conflate', '-q', folder / 'profile.py', *files]).seconds:.2f} s")


def main():
    arguments, data = national_arguments(__doc__), os.environ.get("WAYPOST_TEST_DATA")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.folder or Path(temporary)).resolve()
        for feed in sorted(Path(data, "cities").glob("*/gtfs.zip")) if data else ():
            report(feed.parent.name, feed, feed.with_name("osm.pbf"), folder)
            if shutil.which("conflate"):
                report_conflator(feed.parent, folder)

        feed, osm, crowd = folder / "gtfs.zip", folder / "osm.xml", range(1, round(20_000 * arguments.scale))
        town.write_tables(
            feed, stops=[{"stop_id": n, "stop_name": "Post", "stop_lat": 1, "stop_lon": 1} for n in crowd]
        )
        write_osm_xml((node_xml(n, Point(1, 1), {"highway": "bus_stop", "name": "Post"}) for n in crowd), osm)
        report("All on one spot", feed, osm, folder)

        network = invent_network(NATIONAL.times(arguments.scale), arguments.seed)
        write_gtfs(network, feed)
        write_osm(network, Quality(), arguments.seed, osm)
        report("National", feed, osm, folder)
        (folder / "waypost.toml").write_text(town.CONFIG.format(folder="."))
        for title, seed in (("first", None), ("unchanged", None), ("new OSM data", arguments.seed + 1)):
            if seed:
                write_osm(network, Quality(), seed, osm)
            run = run_dag(Home(folder / "home"), folder / "waypost.toml", "match_town")
            print(f"As a dataset, {title}: {run.seconds:.1f} s, {run.memory}\n    {run.breakdown}")


if __name__ == "__main__":
    main()
