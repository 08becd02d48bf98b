"""An archive's bytes and time, on the recordings in WAYPOST_TEST_DATA and on a generated day of a large city.

gtfs-rt-aggregator runs beside it if --peer names a Python that has it and Polars.
"""

import argparse
import os
import tarfile
import tempfile
from datetime import date
from itertools import groupby
from pathlib import Path

from command import WAYPOST, run_dag, timed, waypost
from waypost.archives import chunks, recorder
from waypost.archives.files import read_files
from waypost.archives.timetable_files import read_timetable
from waypost.formats.tabular.text import PLAINLY
from waypost.paths import Home
from waypost.samples.feeds import Schedule
from waypost.samples.journeys import Journeys

DAY = date(2026, 6, 1)
# A generated trip takes 50 minutes, and they start over 20 hours.
TRIPS_A_VEHICLE = 24
RECORDINGS = {
    "new-york": "TripUpdate",
    "boston/trip_updates": "TripUpdate",
    "boston/vehicle_positions": "VehiclePosition",
    "washington": "VehiclePosition",
}
CONFIG = '[assets.feed]\nurl = "gtfs.zip"\n[timetables.t]\ngtfs = "feed"\n[archives.a]\ntimetable = "t"\n'


def run_peer(python, messages, *arguments):
    with tempfile.TemporaryDirectory() as work:
        return timed([python, Path(__file__).with_name("realtime_peer.py"), messages, work, *arguments])


def compare_bytes(name, messages, service, peer):
    with read_files(messages) as files:
        every = (
            one
            for feed, stamps in files.by_feed.items()
            for one in zip(stamps, files.contents(feed, stamps), strict=True)
        )
        ours = sum(len(chunks.compressed(part)) for part in recorder.in_chunks(every))
    theirs = peer and int(run_peer(peer, messages, "--store", service).output)
    print(f"{name}: {ours / 1e3:,.0f} kB" + (f", the peer {theirs / 1e3:,.0f}: {ours / theirs:.2f}" if peer else ""))


def compare_time(name, feed, messages, day, zone, peer, tries):
    with tempfile.TemporaryDirectory() as work:
        ours = min(timed([WAYPOST, "punctuality", feed, messages, "-o", work]).seconds for _ in range(tries))
    theirs = peer and min(run_peer(peer, messages, "--events", feed, day, zone).seconds for _ in range(tries))
    beside = f", the peer {theirs:.2f}: {ours / theirs:.2f}" if peer else ""
    print(f"{name}, from trip updates to stop events: {ours:.2f} s{beside}")


def on_recordings(data, folder, peer):
    for city in {name.partition("/")[0] for name in RECORDINGS}:
        with tarfile.open(data / city / "messages.tar.xz") as tar:
            tar.extractall(folder / city, filter="data")
    for name, service in RECORDINGS.items():
        compare_bytes(name, next((folder / name).rglob("*.pb")).parent, service, peer)
    updates = folder / "boston/trip_updates"
    compare_time("Boston", data / "boston/gtfs.zip", updates, "2023-05-08", "America/New_York", peer, 3)


def on_a_large_city(folder, vehicles, peer, peer_hours):
    feed, messages, some = folder / "gtfs.zip", folder / "messages", folder / "some"
    if not messages.exists():
        Schedule(trips=vehicles * TRIPS_A_VEHICLE).write(feed)
        Journeys(read_timetable(feed, PLAINLY).schedule, DAY).write(messages, 20)
    paths = sorted((messages / "trip_updates").iterdir())
    print(f"A day of {vehicles:,} vehicles: {sum(one.stat().st_size for one in messages.rglob('*.pb')) / 1e9:.2f} GB")
    some.mkdir(exist_ok=True)
    hours = [list(group) for _, group in groupby(paths, lambda path: int(path.stem) // 3600)]
    for path in (path for hour in hours[max(0, min(3, len(hours) - peer_hours)) :][:peer_hours] for path in hour):
        (some / path.name).unlink(missing_ok=True)
        (some / path.name).hardlink_to(path)
    if peer:
        compare_bytes(f"{peer_hours} hours of it", some, "TripUpdate", peer)
        compare_time(f"{peer_hours} hours of it", feed, some, str(DAY), "Europe/Zurich", peer, 1)

    home, config = Home(folder / "home"), folder / "waypost.toml"
    config.write_text(CONFIG)
    run_dag(home, config, "timetable_t")
    imported = waypost(home, config, "archive", "import", "a", messages)
    print(f"waypost archive import: {imported.seconds:.0f} s, {imported.memory}")
    derived = run_dag(home, config, "archive_a")
    print(f"The DAG: {derived.seconds:.0f} s, {derived.memory} ({derived.breakdown})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, metavar="PYTHON")
    parser.add_argument("--vehicles", type=int, default=1000, help="0 for the recordings alone")
    parser.add_argument("--peer-hours", type=int, default=24, help="how much of the day to compare")
    parser.add_argument("--folder", type=Path, help="keep the messages and the home here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if data := os.environ.get("WAYPOST_TEST_DATA"):
            on_recordings(Path(data) / "realtime", Path(name), arguments.peer)
        if arguments.vehicles:
            on_a_large_city(arguments.folder or Path(name), arguments.vehicles, arguments.peer, arguments.peer_hours)


if __name__ == "__main__":
    main()
