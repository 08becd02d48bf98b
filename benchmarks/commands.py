"""The fixed costs: the first `make demo`, starting the command, parsing the DAGs, and an idle `waypost up`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command import WAYPOST, cpu_seconds, environment_for, run_dag, timed, up, waypost
from waypost.paths import DEPLOYMENT, Home
from waypost.samples.feeds import Schedule

IDLE_SECONDS = 60


def median_seconds(command, environment):
    return statistics.median(timed(command, environment).seconds for _ in range(5))


def first_demo(folder):
    """From a fresh clone, with PostgreSQL installed and no package cached."""
    subprocess.check_call(["git", "clone", "--quiet", DEPLOYMENT, folder])
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WAYPOST")}
    environment["UV_CACHE_DIR"] = str(folder / ".cache")
    setup, demo = (timed(["make", "--silent", "-C", folder, target], environment) for target in ("setup", "demo"))
    print(f"First make demo: {setup.seconds:.0f} s to set up, {demo.seconds:.0f} s to run")
    return Home(folder / ".waypost/demo")


def report_starts(home, config):
    Schedule().write(home.root / "small.zip")
    environment = environment_for(home, config)
    print(f"Floor, starting Python: {median_seconds([sys.executable, '-c', ''], environment):.2f} s")
    for arguments in (["--help"], ["status"], ["fingerprint", home.root / "small.zip"], ["search", "bäckerei"]):
        print(f"waypost {arguments[0]}: {median_seconds([WAYPOST, *arguments], environment):.2f} s")


def report_parsing(home, config):
    output = waypost(home, config, "airflow", "dags", "report", "--output", "json").output
    for file in json.loads(output[output.index("[{") :]):
        print(f"Parsing {Path(file['file']).name}: {float(file['duration'].rpartition(':')[2]):.2f} s")


def report_idle(home, config):
    started = time.perf_counter()
    with up(home, config) as (process, _, _):
        print(f"waypost up answers after {time.perf_counter() - started:.0f} s")
        time.sleep(20)
        postmaster = type(process)(int((home.postgres / "data/postmaster.pid").read_text().split()[0]))

        def everything():
            return [one for parent in (process, postmaster) for one in (parent, *parent.children(recursive=True))]

        before = cpu_seconds(everything())
        time.sleep(IDLE_SECONDS)
        cores = (cpu_seconds(everything()) - before) / IDLE_SECONDS
        memory = sum(one.memory_full_info().pss for one in everything())
        print(f"Idle, with Postgres: {cores:.2f} cores, {memory / 1e9:.2f} GB")


def main():
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary:
        home = first_demo(Path(temporary) / "clone")
        config = home.root / "waypost.toml"
        report_starts(home, config)
        report_parsing(home, config)
        waypost(home, config, "resume", "feed_schedule-prod")
        run_dag(home, config, "feed_schedule-prod")
        for dag_id in ("housekeeping", "places_refresh", "stops_refresh", "feed_schedule-prod"):
            run = run_dag(home, config, dag_id)
            print(f"{dag_id} with nothing to do: {run.seconds:.1f} s ({run.breakdown})")
        report_idle(home, config)


if __name__ == "__main__":
    main()
