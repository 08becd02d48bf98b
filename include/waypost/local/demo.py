"""`waypost demo`: each kind of refresh on generated sources, in a home of its own."""

import json
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq

from waypost import clock
from waypost.local.demo_feeds import show_feed_pipelines
from waypost.local.deployment import Deployment
from waypost.local.postgres import PrivatePostgres
from waypost.local.runner import RunRequest, run_dag
from waypost.paths import Home
from waypost.places.searching import render_results, search_by_name
from waypost.samples import town
from waypost.samples.agency import agency_config
from waypost.samples.network import SMALL, invent_network
from waypost.samples.osm_file import Quality, write_osm
from waypost.samples.osm_places import write_osm_places
from waypost.samples.overture_mirror import Mirror
from waypost.samples.overture_rows import render
from waypost.samples.overture_world import REALISTIC_MONTH, World
from waypost.samples.stops import FILES, write_config, write_sources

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


def run_demo(real: Deployment, say: Callable[[str], object]) -> bool:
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
        stream.write('\n[timetables.prod]\ngtfs = "out/schedule-prod"\n')
    environ = {name: value for name, value in real.environ.items() if not name.startswith(_REAL_SETTINGS)}

    # The demo starts each run itself.
    environ["AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE"] = "false"

    with Deployment(home, config, environ).opened() as deployment:
        for story, request in _story(home.root / "sources"):
            say(f"\n== {story}")
            if not run_dag(deployment, request, say):
                return False
            if request.dag_id != "housekeeping":
                say(_outcome(home, request.dag_id))
        _show_links_and_search(deployment, say)
        say("\n== A town's own feed, matched to OpenStreetMap with no ATLAS")
        town.write_town(home.root / "sources/town")
        if not run_dag(deployment, RunRequest("match_town", {}), say):
            return False
        show_feed_pipelines(deployment, home.root / "sources/agency", say)
        say("\n== Buildings, from a plain Parquet file")
        pq.write_table(render(World(2000, seed=1).first, "building"), home.root / "sources/buildings.parquet")
        if not run_dag(deployment, RunRequest("overture_buildings", {}), say):
            return False

    # The same settings must not follow the user into the commands below.
    unset = "".join(f"-u {shlex.quote(name)} " for name in sorted(real.environ) if name.startswith(_REAL_SETTINGS))
    command = f"env {unset}WAYPOST_HOME={shlex.quote(str(home.root))} WAYPOST_CONFIG={shlex.quote(str(config))}"
    command += " " + shlex.quote(str(Path(sys.executable).with_name("waypost")))
    say(f"\nThe statistics are in {home.data}\nTo open the Airflow UI on this data:\n  {command} up")
    say(f"To query it:\n  {command} psql -c 'TABLE stops.problems LIMIT 5'")
    return True


def _story(sources: Path) -> Iterator[tuple[str, RunRequest]]:
    """Changes the sources before each run."""
    network = invent_network(SMALL, seed=1)
    write_sources(network, sources)
    yield "A first load of generated ATLAS, GTFS and OpenStreetMap files", RunRequest("stops_refresh", {})
    write_osm(network, Quality(missing=0.02), seed=2, path=sources / FILES["osm"])
    yield "Mappers added stops to OpenStreetMap; ATLAS and GTFS are unchanged", RunRequest("stops_refresh", {})
    yield "A forced refresh of all tables", RunRequest("stops_refresh", {"force_full_refresh": True})

    world, mirror = World(20_000, seed=1), Mirror(sources / "overture", row_group_rows=2000)
    first, second = (f"{clock.today() - timedelta(days=age)}.0" for age in (35, 7))
    mirror.publish(first, world.first)
    write_osm_places(world.first, sources / "osm_places.xml")
    yield "A first load of a generated Overture release", RunRequest("places_refresh", {})
    mirror.publish(second, world.a_month_after(world.first, REALISTIC_MONTH), base=first)
    yield "The next month's release, with its changelog", RunRequest("places_refresh", {})
    yield "Housekeeping", RunRequest("housekeeping", {})


def _show_links_and_search(deployment: Deployment, say: Callable[[str], object]) -> None:
    linked = (
        "SELECT name, osm_type, osm_id, score, ST_X(geometry), ST_Y(geometry) FROM places.osm_links"
        " JOIN places.current USING (id) WHERE name LIKE 'Bäckerei %' ORDER BY id LIMIT 3"
    )
    with deployment.database().connect() as connection:
        say("\n== Some of places.osm_links")
        rows = connection.execute(linked).fetchall()
        for name, kind, number, score, *_ in rows:
            say(f"{score:.2f}  {name} is the {kind} {number}")
        name, *_, lon, lat = rows[0]
        query = f"backrei {name.split()[1][:3].lower()}"
        say(f"\n== places.search('{query}', {lon}, {lat})")
        say(render_results(search_by_name(connection, query, (lon, lat), 3)))


def _outcome(home: Home, dag_id: str) -> str:
    meta, stats = (json.loads((home.data / name).read_bytes()) for name in ("data_meta.json", "stats.json"))
    if dag_id == "places_refresh":
        derived = "".join(
            f"\n   {kind}: {tally['recomputed']:,} recomputed, {tally['kept']:,} kept"
            for kind, tally in stats["places"]["derived"].items()
        )
        return (
            "=> {mode}: {release} has {row_count:,} places. {added:,} added, {changed:,} changed, {removed:,} removed."
        ).format(**stats["places"]) + derived
    return (
        f"=> {meta['run_type']}: {len(meta['refresh_scope_tables_rewritten'])} tables rewritten,"
        f" {len(meta['refresh_scope_tables_reused'])} reused."
        f" {stats['summary']['match_rate_percent']} % of {stats['summary']['atlas_platforms']} platforms matched."
    )
