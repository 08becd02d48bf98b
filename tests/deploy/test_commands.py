import json
import re
import signal
import threading
from datetime import timedelta
from urllib.parse import quote

import psutil
import pytest
from psycopg.conninfo import conninfo_to_dict

from support.command import wait_for
from support.feeds import FEED, realtime, zipped
from support.http import Answer
from waypost import clock
from waypost.paths import DEPLOYMENT


def test_commands_before_anything_is_set_up(waypost):
    waypost.is_cold = True
    assert waypost.status() == {
        "datasets": {},
        "stops": None,
        "places": None,
        "assets": {},
        "pipelines": {},
        "removed": {},
    }
    assert "waypost init" in waypost("run", "stops_refresh", code=1)
    assert "not JSON" in waypost("run", "stops_refresh", "--conf", "{", code=2)
    assert not (waypost.home.root / "postgres").exists()
    assert "nothing to roll back" in waypost("rollback", "stops", code=1)

    config = waypost.folder / "waypost.toml"
    waypost("init")
    assert config.read_bytes() == (DEPLOYMENT / "waypost.toml").read_bytes()
    config.write_text("# mine")
    waypost("init")
    assert config.read_text() == "# mine"
    assert "lacks the assets ch/atlas" in waypost.refresh(code=1)
    assert "has no [places] section" in waypost("run", "places_refresh", code=1)
    assert "The DAGs are: housekeeping, places_refresh, stops_refresh." in waypost("run", "stop_refresh", code=1)


@pytest.mark.long
def test_real_files_over_http_through_every_run_type(waypost, server, real_data):
    files = {
        "atlas": "atlas/sample_atlas.csv",
        "gtfs": "gtfs/gtfs_ch_zug_2021.zip",
        "osm": "osm/sample_osm.xml",
        "border": "border/switzerland.geojson",
    }
    waypost.configure(
        {role: server.serve(f"/{role}", (real_data / "swiss" / file).read_bytes()) for role, file in files.items()}
    )
    waypost.refresh()
    assert waypost.outcome() == ("complete", "first_run")
    assert waypost.query("SELECT count(*) FROM stops.osm_nodes") == "125"
    assert int(waypost.query("SELECT count(DISTINCT sloid) FROM stops.stops_matched WHERE stop_type = 'matched'")) >= 38

    server.requests.clear()
    waypost.refresh()
    assert waypost.outcome() == ("atlas_cached", "unchanged")
    assert server.bytes_sent("/atlas") == server.bytes_sent("/gtfs") == 0

    waypost.query("DELETE FROM stops.gtfs_stops_raw")
    waypost.refresh()
    assert waypost.outcome() == ("atlas_cached_bootstrap", "static_table_empty")
    assert waypost.query("SELECT count(*) FROM stops.gtfs_stops_raw") == "886"
    assert waypost.processes() == []


@pytest.mark.long
def test_an_existing_database_through_failure_force_replay_and_rollback(configured, server, sample_bodies, postgres):
    database = postgres.ensure_database("existing")
    host = conninfo_to_dict(database.conninfo)["host"]
    configured.environment["AIRFLOW_CONN_WAYPOST_DB"] = f"postgres://waypost:SECRET@{quote(host, safe='')}/existing"
    assert "force_ful_refresh: unknown key" in configured.refresh(code=1, force_ful_refresh=True)
    configured.refresh()

    server.answer("/gtfs", Answer(200, b"<html>Log in</html>"))
    assert "ch/gtfs: The file is an HTML page" in configured.refresh(code=1)
    assert "STALE: The file is an HTML page" in configured("status")
    server.serve("/gtfs", sample_bodies["gtfs"])
    configured.refresh(environment={"PIPELINE_FORCE_FULL_REFRESH": "1"})
    assert configured.outcome() == ("atlas_cached_bootstrap", "forced")

    with database.connect() as connection:
        connection.execute("UPDATE waypost.fetches SET finished_at = finished_at - interval '2 days'")
        yesterday = clock.today() - timedelta(days=1)
        configured("run", "stops_refresh", "--date", str(yesterday))
        assert connection.execute("SELECT day FROM waypost.statistics WHERE generation IS NULL").fetchall() == [
            (yesterday,)
        ]

    as_json = {"conn_type": "postgres", "host": host, "login": "waypost", "schema": "existing"}
    assert "back to generation 1" in configured("rollback", "stops", AIRFLOW_CONN_WAYPOST_DB=json.dumps(as_json))
    assert configured.outcome() == ("complete", "first_run")
    assert json.loads((configured.home.data / "data_meta.json").read_bytes())["run_type"] == "complete"
    assert not any(b"SECRET" in log.read_bytes() for log in configured.home.root.rglob("*.log"))


@pytest.mark.long
def test_an_interrupted_or_killed_run_leaves_nothing_in_the_next_ones_way(configured, server, sample_bodies):
    reached, release = threading.Event(), threading.Event()
    server.routes["/osm"] = lambda _: reached.set() or (release.wait(120) and Answer(500))

    with configured.start("run", "stops_refresh") as process:
        assert reached.wait(120)
        process.send_signal(signal.SIGTERM)
    assert process.returncode != 0
    wait_for(lambda: not configured.processes(), 10)

    reached.clear()
    with configured.start("run", "stops_refresh") as process:
        assert reached.wait(120)
        (airflow,) = psutil.Process(process.pid).children()
        process.kill()
        airflow.kill()
    release.set()

    server.serve("/osm", sample_bodies["osm"])
    with configured.start("run", "stops_refresh") as overlapping:
        configured.refresh()
        output = overlapping.stdout.read()
    assert overlapping.returncode == 0, output
    assert configured.outcome() == ("atlas_cached", "unchanged")
    assert list(configured.home.work.iterdir()) == []
    assert configured.processes() == []


def test_pipelines_run_from_the_command_line_with_a_secret_from_a_connection(waypost, server):
    (waypost.folder / "feed.zip").write_bytes(zipped(FEED))
    (waypost.folder / "bad.zip").write_bytes(zipped(FEED | {"trips.txt": None}))
    assert re.fullmatch(r"v1:[0-9a-f]{64}\n", waypost("fingerprint", "feed.zip"))
    assert "lacks trips.txt" in waypost("fingerprint", "bad.zip", code=1)

    (waypost.folder / "waypost.toml").write_text(f"""
        assets.feed = {{ url = "{server.serve("/feed", zipped(FEED))}", connection = "vendor" }}
        assets.alerts = {{ url = "{server.serve("/alerts", realtime())}", connection = "vendor" }}
        pipelines.plan = {{ kind = "schedule", slots.schedule = "feed" }}
        pipelines.live = {{ kind = "realtime", slots = {{ schedule = "out/plan", alerts = "alerts" }} }}
    """)
    waypost.environment["AIRFLOW_CONN_VENDOR"] = "http://:SECRET@"
    assert "out/plan is at version" in waypost("run", "feed_plan")
    assert "out/live/alerts is at version" in waypost("run", "feed_live")
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer SECRET"] * 2
    pipelines = waypost.status()["pipelines"]
    assert [(found["last_run"]["state"], found["window_open"]) for found in pipelines.values()] == [
        ("succeeded", False)
    ] * 2
