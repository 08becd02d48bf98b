"""Many realtime feeds under `waypost up`, live and archived: latency, queries, lost messages and a year's page."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from random import Random

import httpx
import psutil

from airflow_api import AirflowApi
from command import cpu_seconds, run_dag, up
from loopback import answering
from waypost import clock
from waypost.archives.figures import ROLLUPS
from waypost.deploy.postgres import PrivatePostgres
from waypost.paths import Home
from waypost.samples.feeds import Schedule
from waypost.store.database import scalar

TRIPS = 100
VISIBLE = """
SELECT feed || ' ' || version, extract(epoch FROM clock_timestamp() - received_at)::float FROM waypost.live_feeds
WHERE updated_at > clock_timestamp() - interval '5 s' AND received_at > %s
"""
QUERY = "SELECT status FROM timetable_t.live_departures(%s, now(), now() + interval '1 hour')"
# A large city's: 240 routes, each at 20 hours and 50 stops.
YEAR = {
    "route_days": ("", ""),
    "route_hours": (", hour", ", generate_series(5, 24) AS hour"),
    "route_stops": (", stop % 2, 'S' || stop, 'Stop ' || stop", ", generate_series(1, 50) AS stop"),
}


def vendor(schedule, served, is_open):
    def answer(path):
        content = schedule.trip_updates(int(time.time()), TRIPS, int(path[1:]) * TRIPS)
        with served.get_lock():
            served.value += (answers := is_open.is_set())
        return 200 if answers else 404, content

    return answering(answer)


def config(url, feeds):
    keys = [f"rt/{number}" for number in range(feeds)]
    assets = "".join(f'[assets."{key}"]\nurl = "{url}/{key[3:]}"\npoll_seconds = 20\n' for key in keys)
    return f'{assets}[timetables.t]\ngtfs = "feed"\nrealtime = {keys}\n[archives.a]\ntimetable = "t"\n'


def watch(connection, seconds, stops, when):
    """Each message's seconds until a reader sees it, and those of queries meanwhile."""
    since, latencies, queries, random = scalar(connection, "SELECT now()"), {}, [], Random(1)
    until = time.time() + seconds
    while time.time() < until:
        latencies = dict(connection.execute(VISIBLE, (since,))) | latencies
        started = time.perf_counter()
        connection.execute(QUERY, (f"S{random.randrange(stops)}",)).fetchall()
        queries.append(time.perf_counter() - started)
        time.sleep(0.05)
    print(f"{when}, from arrival to a reader: {in_ms(latencies.values())}. An hour's departures: {in_ms(queries)}")


def in_ms(seconds):
    cuts = statistics.quantiles(seconds, n=100)
    return f"median {1000 * cuts[49]:.1f}, p99 {1000 * cuts[98]:.1f} ms, of {len(seconds):,}"


def run_archive(api, is_awaited=True):
    run = api.post("dags/archive_a/dagRuns", {"logical_date": None})
    while is_awaited and api.get("dags/archive_a/dagRuns?order_by=-id")["dag_runs"][0]["state"] != "success":
        time.sleep(1)
    return run


def time_a_year(connection, url, password):
    counts = ", ".join(["100", "90", *["30"] * 3, *["1"] * 11])
    for table in ROLLUPS:
        columns, rows = YEAR[table]
        connection.execute(
            f"INSERT INTO archive_a_store.{table}"
            f" SELECT 0, current_date - 2 - day, {counts}, 'R' || route, route{columns}"
            f" FROM generate_series(0, 364) AS day, generate_series(0, 239) AS route{rows} ORDER BY 2"
        )
        connection.execute(f"VACUUM ANALYZE archive_a_store.{table}")
    token = httpx.post(f"{url}/auth/token", json={"username": "admin", "password": password}).json()["access_token"]
    for route in ("", "R7"):
        page = f"{url}/waypost/archives/a?from={clock.today() - timedelta(366)}&route={route}"
        answers = [httpx.get(page, headers={"Authorization": f"Bearer {token}"}, timeout=60) for _ in range(3)]
        seconds = statistics.median(one.raise_for_status().elapsed.total_seconds() for one in answers)
        print(f"A year's page of {route or 'all routes'}: {seconds:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=60)
    arguments, now = parser.parse_args(), clock.now().astimezone(clock.zone())
    second = now.hour * 3600 + now.minute * 60
    schedule = Schedule(trips=arguments.feeds * TRIPS, leaving=range(max(0, second - 3600), second + 3600))
    forking = multiprocessing.get_context("fork")
    server = vendor(schedule, served := forking.Value("i"), is_open := forking.Event())
    forking.Process(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        home, file = Home(Path(name) / "home"), Path(name) / "waypost.toml"
        schedule.write(file.with_name("gtfs.zip"))
        file.write_text('[assets.feed]\nurl = "gtfs.zip"\n[timetables.t]\ngtfs = "feed"\n')
        run_dag(home, file, "timetable_t")
        file.write_text(
            '[assets.feed]\nurl = "gtfs.zip"\n' + config(f"http://127.0.0.1:{server.server_port}", arguments.feeds)
        )
        is_open.set()
        with (
            up(home, file) as (process, url, password),
            AirflowApi.logged_in(url, password) as api,
            PrivatePostgres(home).database("waypost").connect() as connection,
        ):
            while scalar(connection, "SELECT count(*) FROM waypost.live_feeds") < arguments.feeds:
                time.sleep(1)
            time.sleep(10)
            postmaster = psutil.Process(scalar(connection, "SELECT pg_backend_pid()")).parent()
            [host] = (child for child in process.children() if child.cmdline()[-1] == "host")
            groups = {"host": [host, *host.children()], "Postgres": [postmaster, *postmaster.children()]}
            before = {name: cpu_seconds(group) for name, group in groups.items()}
            stops = schedule.stops_of(schedule.routes - 1).stop
            watch(connection, arguments.seconds, stops, "Between runs of the archive")
            for name, group in groups.items():
                print(f"{name}: {(cpu_seconds(group) - before[name]) / arguments.seconds:.2f} cores")
            run_archive(api, is_awaited=False)
            watch(connection, arguments.seconds, stops, "During one")
            is_open.clear()
            time.sleep(2)
            started = time.time()
            run_archive(api)
            archived = scalar(connection, "SELECT sum(messages) FROM waypost.archive_chunks")
            print(
                f"{served.value:,} messages sent and {archived:,} archived. The run took {time.time() - started:.0f} s"
            )
            time_a_year(connection, url, password)


if __name__ == "__main__":
    main()
