"""`waypost demo`: each kind of refresh on generated sources, in a home of its own."""

import json
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from waypost.local.deployment import Deployment
from waypost.local.postgres import PrivatePostgres
from waypost.local.runner import RunRequest, run_dag
from waypost.paths import Home
from waypost.samples.network import SMALL, invent_network
from waypost.samples.osm_file import Quality, write_osm
from waypost.samples.stops import FILES, write_config, write_sources


def run_demo(real: Deployment, say: Callable[[str], object]) -> bool:
    """Sample data must never replace real data, so neither the real home nor the user's databases are used."""
    home = Home(real.home.root / "demo")
    PrivatePostgres(home).destroy()
    shutil.rmtree(home.root)
    network, sources, config = invent_network(SMALL, seed=1), home.root / "sources", home.root / "waypost.toml"
    write_sources(network, sources)
    write_config(config, "sources")
    environ = {name: value for name, value in real.environ.items() if not name.startswith(("AIRFLOW", "PIPELINE_"))}

    with Deployment(home, config, environ).opened() as deployment:

        def refresh(story: str, **conf: bool) -> bool:
            say(f"\n== {story}")
            succeeded = run_dag(deployment, RunRequest("stops_refresh", conf), say)
            if succeeded:
                say(_outcome(home))
            return succeeded

        if not refresh("A first load of generated ATLAS, GTFS and OpenStreetMap files"):
            return False
        write_osm(network, Quality(missing=0.02), seed=2, path=sources / FILES["osm"])
        if not refresh("Mappers added stops to OpenStreetMap; ATLAS and GTFS are unchanged"):
            return False
        if not refresh("A forced refresh of all tables", force_full_refresh=True):
            return False

    command = f"WAYPOST_HOME={shlex.quote(str(home.root))} WAYPOST_CONFIG={shlex.quote(str(config))}"
    command += " " + shlex.quote(str(Path(sys.executable).with_name("waypost")))
    say(f"\nThe statistics are in {home.data}\nTo open the Airflow UI on this data:\n  {command} up")
    say(f"To query it:\n  {command} psql -c 'TABLE stops.problems LIMIT 5'")
    return True


def _outcome(home: Home) -> str:
    meta, stats = (json.loads((home.data / name).read_bytes()) for name in ("data_meta.json", "stats.json"))
    return (
        f"=> {meta['run_type']}: {len(meta['refresh_scope_tables_rewritten'])} tables rewritten,"
        f" {len(meta['refresh_scope_tables_reused'])} reused."
        f" {stats['summary']['match_rate_percent']} % of {stats['summary']['atlas_platforms']} platforms matched."
    )
