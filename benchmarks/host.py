"""The registry host under `waypost up`: realtime latency and CPU, and a schedule window's close to its first task."""

import argparse
import multiprocessing
import tempfile
import time
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import psutil

from airflow_api import AirflowApi
from command import cpu_seconds, up
from loopback import answering
from waypost.deploy.postgres import PrivatePostgres
from waypost.paths import Home
from waypost.samples.feeds import Schedule
from waypost.store.database import scalar

SCHEDULE = Schedule(trips=4000)
STEP = """
def label(feeds):
    for message in feeds.messages.values():
        for entity in message.entity:
            entity.id += "!"
"""
LATENCIES = """
SELECT count(*), percentile_disc(ARRAY[0.5, 0.99, 1]) WITHIN GROUP (
    ORDER BY extract(epoch FROM finished_at - last_arrival_at) * 1000 - 500
), count(*) FILTER (WHERE cardinality(arrivals) = 2)
FROM waypost.pipeline_runs WHERE pipeline LIKE 'live%%' AND last_arrival_at > %s
"""


def vendor(running):
    @lru_cache(maxsize=8)
    def body(feed, second):
        return getattr(SCHEDULE, feed)(second, running)

    def answer(path):
        # An unknown field makes each feed's bytes its own, so that no two share a blob.
        return 200, body(path.split("/")[1], int(time.time())) + b"\xc2\x3e\x04" + path[-4:].encode()

    return answering(answer)


def config(url, feeds, steps):
    text = '[assets.schedule]\n[assets.names]\n[pipelines.plan]\nkind = "schedule"\n'
    text += 'slots = { schedule = "schedule", stop_names = "names" }\n'
    for number in range(feeds // 2):
        slots = 'slots.schedule = { asset = "out/plan", trigger = false }\n'
        for feed in ("trip_updates", "vehicle_positions"):
            text += f'[assets."{number}/{feed}"]\nurl = "{url}/{feed}/{number:04}"\n'
            text += 'versioning = "timestamp"\npoll_seconds = 5\n'
            slots += f'slots.{feed} = "{number}/{feed}"\n'
        text += f'[pipelines.live{number}]\nkind = "realtime"\nsteps = {steps}\n{slots}'
    return text


def schedule_delays(api, connection):
    for number in range(5):
        api.push("names", f"stop_id,stop_name\nS1,Name {number}".encode())
        closed = scalar(connection, "SELECT max(at) FROM waypost.arrivals WHERE pipeline = 'plan'") + timedelta(
            seconds=2
        )
        while scalar(connection, "SELECT count(*) FROM waypost.arrivals WHERE pipeline = 'plan'"):
            time.sleep(0.5)
        first = api.get("dags/feed_plan/dagRuns/~/taskInstances?task_id=fetch_inputs&order_by=-start_date")
        yield (datetime.fromisoformat(first["task_instances"][0]["start_date"]) - closed).total_seconds()
        time.sleep(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=200)
    parser.add_argument("--running-trips", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--step", action="store_true", help="give each pipeline a step that edits every entity")
    arguments = parser.parse_args()
    server = vendor(arguments.running_trips)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        home, file = Home(Path(name) / "home"), Path(name) / "waypost.toml"
        file.write_text(
            config(f"http://127.0.0.1:{server.server_port}", arguments.feeds, ["steps.py:label"] * arguments.step)
        )
        file.with_name("steps.py").write_text(STEP)
        SCHEDULE.write(Path(name) / "feed.zip")
        with (
            up(home, file) as (process, url, password),
            AirflowApi.logged_in(url, password) as api,
            PrivatePostgres(home).database("waypost").connect() as connection,
        ):
            api.push("schedule", (Path(name) / "feed.zip").read_bytes())
            delays = ", ".join(f"{delay:.2f}" for delay in schedule_delays(api, connection))
            print(f"Schedule window closed to first task: {delays} s")
            host = [child for child in process.children() if child.cmdline()[-1] == "host"]
            postmaster = psutil.Process(scalar(connection, "SELECT pg_backend_pid()")).parent()
            groups = {"host": [*host, *host[0].children()], "Postgres": [postmaster, *postmaster.children()]}
            before, since = (
                {name: cpu_seconds(group) for name, group in groups.items()},
                scalar(connection, "SELECT now()"),
            )
            time.sleep(arguments.seconds)
            for name, group in groups.items():
                print(f"{name}: {(cpu_seconds(group) - before[name]) / arguments.seconds:.2f} cores")
            count, (median, p99, worst), paired = connection.execute(LATENCIES, (since,)).fetchone()
            fetches = scalar(connection, "SELECT count(*) FROM waypost.fetches WHERE finished_at > %s", (since,))
            print(f"{fetches} fetches, {count} runs, {paired} of them of a pair")
            print(f"Host memory: {host[0].memory_info().rss / 1e9:.2f} GB")
            print(f"Latency beyond the debounce: median {median:.0f}, p99 {p99:.0f}, worst {worst:.0f} ms")


if __name__ == "__main__":
    main()
