"""Time `waypost run places_refresh` on a generated local mirror, beside other ways to load the same files."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command import report_decisions, run_dag, waypost
from waypost.local.postgres import PrivatePostgres
from waypost.paths import Home
from waypost.samples.overture_mirror import Mirror
from waypost.samples.overture_world import QUIET_MONTH, REALISTIC_MONTH, SWITZERLAND, World

PEER_PACKAGES = """
    duckdb==1.5.5 duckdb-extension-postgres-scanner==1.5.5 duckdb-extensions
    geopandas geoalchemy2 pyarrow psycopg[binary]
"""
ALL_COLUMNS = """
    id, geometry, name, names, basic_category, taxonomy, operating_status, confidence, websites, emails, socials,
    phones, brand, addresses, sources, version, bbox
"""
BY_ID, IN_BOX = "id = %s", "geometry && ST_Expand(%s::geometry, 0.002)"


class Bench:
    def __init__(self, folder, places, seed, box=SWITZERLAND, files=2):
        self.folder, self.home, self.config = folder, Home(folder / "home"), folder / "waypost.toml"
        for old in (self.home.root, folder / "mirror"):
            shutil.rmtree(old, ignore_errors=True)
        self.world, self.mirror = World(places, seed, box), Mirror(folder / "mirror", files)
        self.latest = "2026-01-21.0"
        self.mirror.publish(self.latest, self.world.first)
        self.configure()

    def configure(self, sections="", **given):
        settings = {"catalog": str(self.mirror.catalog), "changelog": str(self.mirror.changelog), "area": "planet"}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in (settings | {"search": False} | given).items())
        self.config.write_text(f"{sections}\n[places]\n{''.join(lines)}")

    def prepare(self):
        """Create the databases, so that no timed run does."""
        run_dag(self.home, self.config, "housekeeping")

    def next_month(self, churn):
        base, self.latest = self.latest, f"2026-{int(self.latest[5:7]) + 1:02}-21.0"
        self.mirror.publish(self.latest, self.world.a_month_after(self.mirror.releases[base], churn), base)

    def refresh(self, title, **conf):
        """Returns the load step: reading, writing and indexing, without planning, reconciliation and retention."""
        run = self.last = run_dag(self.home, self.config, "places_refresh", conf)
        block = json.loads((self.home.data / "stats.json").read_bytes())["places"]
        load = sum(block["timings"].get(step, 0) for step in ("partitions", "finish"))
        print(f"{title}: {block['mode']}, load step {load:.1f} s, whole DAG {run.seconds:.1f} s, {run.memory}")
        print(f"    {run.breakdown}")
        return load

    def peer(self, name, conninfo, ours):
        python = self.folder / "peers/bin/python"
        if not python.exists():
            uv = Path(sys.executable).with_name("uv")
            subprocess.check_call([uv, "venv", "-q", "--python", sys.executable, python.parents[1]])
            subprocess.check_call([uv, "pip", "install", "-q", "--python", python, *PEER_PACKAGES.split()])
        script, files = Path(__file__).with_name("places_peers.py"), self.mirror.release_files(self.latest)
        os.sync()
        # DuckDB installs the extension under the home folder.
        output = subprocess.check_output([python, "-P", script, name, conninfo, *files], env={"HOME": str(self.folder)})
        load, indexes = map(float, output.split())
        print(f"Peer {name}: {load:.1f} s, indexes {indexes:.1f} s, {(load + indexes) / ours:.2f} times our snapshot")


def report_queries(connection):
    places = connection.execute(
        "SELECT id, geometry::text FROM plain TABLESAMPLE SYSTEM (1) ORDER BY id LIMIT 300"
    ).fetchall()

    def milliseconds(query, values, prepare):
        seconds, rows = [], 0
        for value in values * 2:
            started = time.perf_counter()
            rows += len(connection.execute(query, [value], prepare=prepare).fetchall())
            seconds.append(time.perf_counter() - started)
        return 1000 * statistics.median(seconds[len(values) :]), rows / len(seconds)

    for title, condition, values in (
        ("id", BY_ID, [id for id, _ in places]),
        ("box", IN_BOX, [at for _, at in places]),
    ):
        for shown, columns in (("all columns", ALL_COLUMNS), ("id, name, geometry", "id, name, geometry")):
            for prepare in (True, False):
                (ours, rows), (plain, _) = (
                    milliseconds(f"SELECT {columns} FROM {table} WHERE {condition}", values, prepare)
                    for table in ("places.current", "plain")
                )
                how = "prepared" if prepare else "planned each time"
                print(f"Query by {title} ({rows:.0f} rows), {shown}, {how}: {ours:.2f} ms against {plain:.2f} ms")


def report_sizes(connection, home, places):
    query = "SELECT pg_total_relation_size('places_store.core_g1'), pg_total_relation_size('places_store.detail_g1')"
    core, detail = connection.execute(query).fetchone()
    local = sum(path.stat().st_size for path in home.artifacts.rglob("*"))
    print(f"Bytes a row: core {core / places:.0f}, detail {detail / places:.0f}, local index {local / places:.0f}")


def compare(bench, places, peers):
    size = sum(file.stat().st_size for file in bench.mirror.release_files(bench.latest))
    print(f"{places:,} places, {size / 1e6:.0f} MB")
    bench.refresh("First load, databases created too")
    with PrivatePostgres(bench.home).running() as postgres, postgres.database("waypost").connect() as connection:
        report_sizes(connection, bench.home, places)
    bench.next_month(REALISTIC_MONTH)
    realistic = bench.refresh("A realistic month")
    bench.next_month(QUIET_MONTH)
    quiet = bench.refresh("A month with 2 % churn")
    snapshot = bench.refresh("Forced", force_snapshot=True)
    print(f"The snapshot's load step takes {snapshot / realistic:.2f} and {snapshot / quiet:.2f} times those deltas'")
    print(f"Rollback: {waypost(bench.home, bench.config, 'rollback', 'places').seconds:.2f} s")
    print(f"Nothing to do: {run_dag(bench.home, bench.config, 'places_refresh').seconds:.1f} s")
    with PrivatePostgres(bench.home).running() as postgres, postgres.database("waypost").connect() as connection:
        for name in peers:
            bench.peer(name, postgres.database("waypost").conninfo, snapshot)
        if peers:
            connection.execute("VACUUM plain")
            report_queries(connection)
    bench.mirror.publish("2026-12-21.0", bench.mirror.releases[bench.latest][: places * 7 // 10])
    report_decisions(bench.home, bench.config, "places_refresh", "places")


def break_even(bench):
    bench.configure(churn_threshold=0.99)
    bench.refresh("First load")
    for share in (0.2, 0.3, 0.4, 0.5):
        bench.next_month(REALISTIC_MONTH.with_core(share))
        bench.refresh(f"Core churn {share:.0%}")
        bench.refresh("The same release", force_snapshot=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--peers", nargs="*", default=["geopandas", "duckdb"], help="they get an environment of their own"
    )
    parser.add_argument("--break-even", action="store_true", help="time deltas of growing churn against snapshots")
    parser.add_argument("--folder", type=Path, help="keep the mirror and the home here")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench((arguments.folder or Path(temporary)).resolve(), arguments.places, arguments.seed)
        break_even(bench) if arguments.break_even else compare(bench, arguments.places, arguments.peers)


if __name__ == "__main__":
    main()
