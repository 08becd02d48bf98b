"""`waypost demo`: each kind of refresh on generated sources, in a home of its own."""

import json
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from waypost import clock
from waypost.deploy.dag_runs import RunRequest
from waypost.deploy.deployment import Deployment
from waypost.deploy.postgres import PrivatePostgres
from waypost.deploy.runner import running_dags
from waypost.errors import RefusedError
from waypost.matches.sections import in_a_line
from waypost.paths import Home
from waypost.places.searching import search_by_name
from waypost.samples import demo_realtime, town
from waypost.samples.agency import agency_config
from waypost.samples.demo_feeds import show_feed_pipelines
from waypost.samples.network import SMALL, invent_network
from waypost.samples.osm_file import Quality, write_osm
from waypost.samples.osm_places import write_osm_places
from waypost.samples.overture_mirror import Mirror
from waypost.samples.overture_rows import render
from waypost.samples.overture_world import REALISTIC_MONTH, World
from waypost.samples.stops import FILES, write_config, write_sources
from waypost.store.database import scalar

_OVERTURE_SECTIONS = """
[places]
catalog = "sources/overture/stac/catalog.json"
changelog = "sources/overture/changelog"
area = [6.5, 46.0, 10.0, 47.7]
osm = "sample/osm_places"

[assets."sample/osm_places"]
url = "sources/osm_places.xml"

[overture.buildings]
type = "building"
files = "sources/buildings.parquet"
"""
_REAL_SETTINGS = ("AIRFLOW", "PIPELINE_", "WAYPOST_STORAGE")


def run_demo(real: Deployment, say: Callable[[str], object]) -> None:
    """Sample data must never replace real data, so neither the real home nor the user's databases are used."""
    home = Home(real.home.root / "demo")
    PrivatePostgres(home).destroy()
    shutil.rmtree(home.root)
    home.root.mkdir()
    config = home.root / "waypost.toml"
    write_config(config, "sources")
    with config.open("a") as stream:
        stream.write(_OVERTURE_SECTIONS + agency_config("sources/agency", poll_seconds=3600, is_recorded=True))
        stream.write(town.CONFIG.format(folder="sources/town"))
        stream.write(demo_realtime.CONFIG)
    environ = {name: value for name, value in real.environ.items() if not name.startswith(_REAL_SETTINGS)}

    log_path = home.logs / "demo.log"
    say(f"Running each kind of refresh on generated data. That takes about a minute.\nTask detail goes to {log_path}")
    with (
        Deployment(home, config, environ).opened() as deployment,
        log_path.open("w", buffering=1) as log,
        running_dags(deployment, detail := partial(print, file=log)) as succeeds,
    ):

        def run(request: RunRequest) -> None:
            if not succeeds(request):
                raise RefusedError(f"The demo's run of {request.dag_id} failed. {log_path} has the cause.")

        for story, request in _story(home.root / "sources"):
            detail(f"== {story}")
            run(request)
            say(f"{story}\n  => {_outcome(deployment, request.dag_id)}")
        _show_search(deployment, say)
        run(RunRequest("housekeeping", {}))
        show_feed_pipelines(deployment, succeeds, home.root / "sources/agency", say)
        demo_realtime.show_realtime(deployment, run, home.root / "sources/agency", say)

    # The same settings must not follow the user into the commands below.
    unset = "".join(f"-u {shlex.quote(name)} " for name in sorted(real.environ) if name.startswith(_REAL_SETTINGS))
    command = f"env {unset}WAYPOST_HOME={shlex.quote(str(home.root))} WAYPOST_CONFIG={shlex.quote(str(config))}"
    command += " " + shlex.quote(str(Path(sys.executable).with_name("waypost")))
    say("\nIn the console, once today's scheduled runs have ended, all is green but schedule-prod: try Resume on it.")
    say(f"To open it:\n  {command} up\nTo query the data:\n  {command} psql -c 'TABLE stops.problems LIMIT 5'")


def _story(sources: Path) -> Iterator[tuple[str, RunRequest]]:
    """Changes the sources before each run."""
    network = invent_network(SMALL, seed=1)
    write_sources(network, sources)
    yield "\nSwiss stops: a first load of ATLAS, GTFS and OpenStreetMap files", RunRequest("stops_refresh", {})
    write_osm(network, Quality(missing=0.02), seed=2, path=sources / FILES["osm"])
    yield "Mappers add stops to OpenStreetMap, and the rest is unchanged", RunRequest("stops_refresh", {})
    yield "A forced refresh of all tables", RunRequest("stops_refresh", {"force_full_refresh": True})
    town.write_town(sources / "town")
    yield "\nAny feed: a town's stops and routes are matched to OpenStreetMap", RunRequest("match_town", {})

    world, mirror = World(20_000, seed=1), Mirror(sources / "overture", row_group_rows=2000)
    first, second = (f"{clock.today() - timedelta(days=age)}.0" for age in (35, 7))
    mirror.publish(first, world.first)
    write_osm_places(world.first, sources / "osm_places.xml")
    yield "\nOverture: a first load of places", RunRequest("places_refresh", {})
    mirror.publish(second, world.a_month_after(world.first, REALISTIC_MONTH), base=first)
    yield "The next month's release, with its changelog", RunRequest("places_refresh", {})
    pq.write_table(render(World(2000, seed=1).first, "building"), sources / "buildings.parquet")
    yield "Buildings, from a plain Parquet file", RunRequest("overture_buildings", {})


def _show_search(deployment: Deployment, say: Callable[[str], object]) -> None:
    bakery = "SELECT name, ST_X(geometry), ST_Y(geometry) FROM places.current WHERE name LIKE 'Bäckerei %' ORDER BY id"
    with deployment.database().connect() as connection:
        name, lon, lat = connection.execute(f"{bakery} LIMIT 1").fetchall()[0]
        query = f"backrei {name.split()[1][:3].lower()}"
        found = search_by_name(connection, query, (lon, lat), 1)[0]
        say(f'A search for "{query}" nearby\n  => {found["name"]}, {found["address"]}')


def _outcome(deployment: Deployment, dag_id: str) -> str:
    if dag_id == "overture_buildings":
        with deployment.database().connect() as connection:
            return f"{scalar(connection, 'SELECT count(*) FROM overture_buildings.current'):,} buildings."
    meta, stats = (json.loads((deployment.home.data / name).read_bytes()) for name in ("data_meta.json", "stats.json"))
    if dag_id == "match_town":
        return in_a_line(stats[dag_id])
    if dag_id == "places_refresh":
        return (
            "{mode}: {row_count:,} places. {added:,} added, {changed:,} changed, {removed:,} removed."
            " Links to OSM: {recomputed:,} computed, {kept:,} kept."
        ).format(**stats["places"], **stats["places"]["derived"]["links"])
    return (
        f"{meta['run_type']}: {len(meta['refresh_scope_tables_rewritten'])} tables rewritten,"
        f" {len(meta['refresh_scope_tables_reused'])} reused."
        f" {stats['summary']['match_rate_percent']} % of {stats['summary']['atlas_platforms']} platforms matched."
    )
