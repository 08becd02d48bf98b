"""What each released format stored opens whole, rolls back and refreshes."""

import json
import subprocess
import sys
import tarfile
from functools import cache

import pyarrow as pa
import pytest
import shapely
from google.transit.gtfs_realtime_pb2 import FeedMessage

from support.ageing import a_day_passes
from support.bucket import sign_links
from support.command import Waypost
from support.feeds import FEED, column, edited, realtime, unzipped, zipped
from support.http import Request
from support.job import table_digests
from support.linked import LinkedJob, derived_rows
from support.overture import assert_changes, assert_holds, rows_of
from support.places import AREA, Overture, served
from waypost.deploy.postgres import PrivatePostgres
from waypost.paths import DEPLOYMENT
from waypost.samples import town
from waypost.samples.overture_world import QUIET_MONTH
from waypost.stops.tables import FROM_OSM, STATIC, names
from waypost.store.blobs import Blobs

RELEASES = {1: "0279315", 2: "285d33b"}
DAGS = {"stops": "stops_refresh", "places": "places_refresh", "feed_plan": "feed_plan"}
MINE = """
    CREATE ROLE reader LOGIN;
    CREATE VIEW mine AS SELECT (SELECT count(*) FROM stops.problems) > 0 AND EXISTS (TABLE waypost.pipeline_runs)
        AND (SELECT count(*) FROM places.current JOIN places.osm_links USING (id)) > 0
        AND EXISTS (TABLE places.releases);
    GRANT USAGE ON SCHEMA stops, places TO reader;
    GRANT SELECT ON ALL TABLES IN SCHEMA public, stops, places TO reader
"""
NEW_COLUMNS = ("is_shared", "problem_id", "decision", "differing", "atlas_routes", "osm_routes")
SIZES = ("atlas_platforms", "osm_stops", "osm_nodes", "osm_stations")
READ = "SELECT mine.*, EXISTS (TABLE stops.atlas_stops), EXISTS (SELECT FROM places.search('Café', 8, 47)) FROM mine"

pytestmark = pytest.mark.long


@pytest.fixture
def released(waypost, tmp_path_factory):
    old = release_of(1, waypost, tmp_path_factory)
    assert "datasets" not in old.status()
    return old


def release_of(number, waypost, tmp_path_factory):
    """That format's `waypost`, on the same home."""
    old = Waypost(waypost.folder, is_cold=True)
    old.environment["PYTHONPATH"] = str(source_of(number, tmp_path_factory.getbasetemp()) / "include")
    return old


@cache
def source_of(number, scratch):
    folder = scratch / f"format-{number}"
    folder.mkdir(exist_ok=True)
    command = ["git", "-C", DEPLOYMENT, "archive", "-o", folder / "released.tar", RELEASES[number]]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASES[number]}")
    with tarfile.open(folder / "released.tar") as archive:
        archive.extractall(folder, filter="data")
    subprocess.check_call([sys.executable, "-m", "compileall", "-q", folder / "include"])
    return folder


@pytest.fixture
def connection(waypost):
    with PrivatePostgres(waypost.home).running() as postgres, postgres.ensure_database("waypost").connect() as opened:
        yield opened


@pytest.fixture
def places(waypost, connection, server, sample_bodies, tmp_path):
    job = LinkedJob(None, connection, waypost.home, Overture(tmp_path / "mirror", 600), partition_rows=5000)
    lines = [f'assets."ch/{role}".url = "{server.serve(f"/{role}", body)}"' for role, body in sample_bodies.items()]
    lines += ["assets.feed = {}", 'pipelines.plan = { kind = "schedule", slots.schedule = "feed" }']
    job.configure(waypost, "\n".join(lines))
    return job


def test_a_released_home_opens_whole_rolls_back_and_refreshes(
    released, waypost, connection, places, server, sample_bodies
):
    def change(name):
        server.serve("/osm", sample_bodies["osm"].replace(b"Post", name.encode()))
        return zipped(edited(FEED, "stops.txt", "Mill", name))

    def content():
        feed = connection.execute("SELECT digest FROM waypost.asset_versions WHERE asset = 'out/plan' ORDER BY id DESC")
        files = unzipped(Blobs(waypost.home).read(feed.fetchone()[0], "the feed"))
        return table_digests(connection, NEW_COLUMNS), served(connection), derived_rows(connection), files

    states = []
    for name in ("First", "Second"):
        released.push("feed", change(name))
        places.overture.next_month(QUIET_MONTH)
        for dag in DAGS.values():
            released.run(dag)
        states.append(content())
    connection.execute(MINE)
    before = released.status()
    stats = json.loads((waypost.home.data / "stats.json").read_bytes())

    status = waypost.status()
    assert {name: told["state"] for name, told in status["datasets"].items()} == dict.fromkeys(DAGS, "fresh")
    assert (status["places"], status["assets"], status["pipelines"]) == (
        before["places"],
        before["assets"],
        before["pipelines"],
    )
    assert content() == states[1]
    shared = "SELECT count(*) FILTER (WHERE NOT is_shared) = count(DISTINCT osm_node_id) FROM stops.stops_matched"
    assert waypost.query(f"{shared} WHERE stop_type = 'matched'") == "t"
    problem = waypost.query(
        "SELECT problem_id FROM stops.problems WHERE (problem_type, priority) = ('unmatched', 1) LIMIT 1"
    )
    waypost("decide", "stops", "false", problem)
    for key in status["assets"]:
        for version in json.loads(waypost("versions", key, "--json")):
            assert len(waypost.get(key, "--version", str(version["version"]))) == version["size"]

    moved = waypost.push("feed", zipped(edited(FEED, "stops.txt", ",8.", ",9.")))
    assert f"new (version {before['assets']['feed']['version'] + 1})" in moved
    assert "its stops moved" in waypost.held_because("feed_plan")
    waypost.push("feed", change("Second"))
    for name, dag in DAGS.items():
        waypost("rollback", name)
        waypost.run(dag)
        assert waypost.dataset(name)["state"] == "rolled_back"
    assert content() == states[0]
    assert waypost("psql", "-U", "reader", "-XAt", "-c", READ) == "t|t|t\n"

    for name, dag in DAGS.items():
        waypost("resume", name)
        waypost.run(dag)
    # Today's rules match the stops and link the places again. All that is only read from the sources stays as it was.
    (digests, rows, (links, documents), files), (old_digests, old_rows, old_derived, old_files) = content(), states[1]
    assert (rows, files) == (old_rows, old_files)
    assert {row[:3] for row in links} >= {row[:3] for row in old_derived[0]}
    assert {row[0] for row in documents} == {row[0] for row in old_derived[1]}
    assert [digests[name] for name in names(STATIC + FROM_OSM)] == [
        old_digests[name] for name in names(STATIC + FROM_OSM)
    ]
    assert waypost.query(f"SELECT decision FROM stops.problems WHERE problem_id = '{problem}'") == "false"
    assert waypost.status()["places"]["mode"] == "delta"
    summary = json.loads((waypost.home.data / "stats.json").read_bytes())["summary"]
    assert summary.keys() == stats["summary"].keys()
    assert [summary[key] for key in SIZES] == [stats["summary"][key] for key in SIZES]
    waypost.run("housekeeping")
    for key, held in before["assets"].items():
        numbers = [version["version"] for version in json.loads(waypost("versions", key, "--json"))]
        since = len(numbers) - held["versions"]
        assert numbers[: since + 1] == list(range(held["version"] + since, held["version"] - 1, -1))
    assert waypost("psql", "-U", "reader", "-XAt", "-c", READ) == "t|t|t\n"


def test_released_places_are_converted_without_their_files(released, waypost, connection, places, tmp_path):
    def widened(group):
        group = group.append_column("floors", pa.array([3] * len(group)))
        return group.append_column("it's 100%", pa.array([{"a": [True]}] * len(group)))

    overture, mirror, states = places.overture, places.overture.mirror, []
    for _ in range(2):
        overture.next_month(QUIET_MONTH, edit=widened)
        released.run("places_refresh")
        states.append(rows_of(mirror.release_files(overture.latest), shapely.box(*AREA)))
    connection.execute("CREATE VIEW mine AS TABLE places.current")
    columns = "SELECT attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = 'places.current'::regclass"
    before = connection.execute(f"{columns} ORDER BY attnum").fetchall()
    (mirror.root / "release").rename(tmp_path / "gone")

    assert "load_partition" not in waypost.run("places_refresh")
    assert connection.execute(f"{columns} ORDER BY attnum").fetchall() == before
    assert places.value("SELECT sum(floors) FROM mine") == 3 * len(states[1])
    assert_holds(places, states[1])
    assert_changes(places, *states)
    assert places.value("SELECT count(*) FROM pg_tables WHERE tablename ~ '^(core|detail)'") == 0

    (tmp_path / "gone").rename(mirror.root / "release")
    for patched in ([], ["features"]):
        overture.next_month(QUIET_MONTH, edit=widened)
        waypost.run("places_refresh")
        states.append(rows_of(mirror.release_files(overture.latest), shapely.box(*AREA)))
        assert (places.contract.mode, places.contract.patched) == ("delta", patched)
        assert_holds(places, states[-1])
        assert_changes(places, *states[-2:])


def test_a_rollback_from_before_the_upgrade_stands(released, waypost, places):
    first = places.overture.latest
    released.run("places_refresh")
    places.overture.next_month(QUIET_MONTH)
    released.run("places_refresh")
    released("rollback", "places")
    assert "up_to_date (rolled_back)" in waypost.run("places_refresh")
    places.assert_serves(first)
    waypost.run("places_refresh", release=places.overture.latest)
    places.assert_serves()
    assert waypost.dataset("places")["state"] == "fresh"


def test_a_released_merge_keeps_its_ids_and_its_windows_1252(released, waypost):
    def names():
        return dict(column(unzipped(waypost.get("out/all")), "stops", "stop_id", "stop_name"))

    (waypost.folder / "waypost.toml").write_text("""
        assets = { "bus/gtfs" = {}, "ferry/gtfs" = {}, "ferry/rt" = {} }
        pipelines.all = { kind = "schedule", slots.schedule = ["bus/gtfs", "ferry/gtfs"] }
        pipelines.live = { kind = "realtime", slots = { alerts = "ferry/rt", schedule = "out/all" } }
    """)
    ferry = FEED | {"stops.txt": FEED["stops.txt"].replace("Mill", "Fähre").encode("cp1252")}
    released.push("bus/gtfs", zipped(FEED))
    released.push("ferry/gtfs", zipped(ferry))
    released.run("feed_all")
    before = names()
    assert before["ferry:2"] == "Fähre"

    waypost.push("ferry/rt", realtime('entity { id: "1" alert { informed_entity { stop_id: "2" } } }'))
    waypost.run("feed_live")
    assert (
        FeedMessage.FromString(waypost.get("out/live/alerts")).entity[0].alert.informed_entity[0].stop_id == "ferry:2"
    )
    waypost.push("bus/gtfs", zipped(edited(edited(FEED, "stops.txt", "\n2,", "\n9,"), "stop_times.txt", ",2,", ",9,")))
    waypost.run("feed_all")
    assert names() == {"9" if key == "2" else key: name for key, name in before.items()}
    assert "encoding" in waypost.push("ferry/gtfs", zipped(ferry | {"note.txt": "new"}), code=1)


def test_a_released_database_loses_its_links_secrets_and_keeps_its_history(
    released, waypost, connection, places, server
):
    def dumped():
        rows = "SELECT g::text FROM waypost.generations g UNION ALL SELECT s::text FROM waypost.statistics s"
        return str(connection.execute(rows).fetchall())

    config = waypost.folder / "waypost.toml"
    sign_links(places.overture.mirror, server)
    text = config.read_text().replace(str(places.overture.mirror.catalog), f"{server.url}/stac/catalog.json")
    config.write_text(text.replace(str(places.overture.mirror.changelog), f"{server.url}/changelog?token=s3cret"))
    released.run("places_refresh")
    for number in range(3):
        server.serve("/osm", server.routes["/osm"](Request("GET", "", {}, b"", 0)).body + b"\n" * number)
        released.refresh()
    assert ("sig=s3cret" in dumped(), "token=s3cret" in dumped()) == (True, True)

    before = waypost.status()["assets"]
    assert "s3cret" not in dumped()
    places.overture.next_month(QUIET_MONTH)
    sign_links(places.overture.mirror, server)
    waypost.run("places_refresh")
    assert (waypost.status()["places"]["mode"], "s3cret" in dumped()) == ("delta", False)
    a_day_passes(connection, waypost.home, 400)
    waypost.run("housekeeping")
    assert waypost.status()["assets"]["ch/osm"]["versions"] == before["ch/osm"]["versions"] == 3


def test_a_home_of_format_2_opens_whole_and_keeps_its_runs_holds_and_ways_back(
    waypost, connection, places, tmp_path_factory
):
    def departures(day):
        query = "SELECT trip_id, departure FROM timetable_t.departures('1', %s::date, %s::date + 30)"
        return connection.execute(query, (day, day)).fetchall()

    def calendar():
        return connection.execute("SELECT * FROM timetable_t.service_dates ORDER BY 1, 2").fetchall()

    def history():
        return connection.execute("SELECT to_jsonb(mine) FROM mine ORDER BY id").fetchall()

    old, config = release_of(2, waypost, tmp_path_factory), waypost.folder / "waypost.toml"
    town.write_town(waypost.folder / "town")
    config.write_text(f'{config.read_text()}\ntimetables.t.gtfs = "feed"\n{town.CONFIG.format(folder="town")}')
    calendars = []
    for feed in (FEED, edited(FEED, "calendar_dates.txt", "20270104", "20270111")):
        old.push("feed", zipped(feed))
        old.run("feed_plan"), old.run("timetable_t")
        calendars.append((calendar(), departures("2027-01-01")))
    for dag in ("stops_refresh", "places_refresh", "match_town"):
        old.run(dag)
    old.push("feed", zipped(edited(FEED, "stops.txt", ",8.", ",9.")))
    old.run("feed_plan", code=1)
    connection.execute(
        "CREATE VIEW mine AS TABLE waypost.pipeline_runs; CREATE ROLE reader LOGIN;"
        " GRANT USAGE ON SCHEMA waypost TO reader; GRANT SELECT ON waypost.pipeline_runs TO reader"
    )
    before, runs, content = old.status(), history(), (table_digests(connection), served(connection))

    status = waypost.status()
    assert "its stops moved" in status["datasets"]["feed_plan"]["last_run"]["held_because"][0]
    for told in (*before["datasets"].values(), *status["datasets"].values()):
        for added in ("attempt", "generation", "held_because"):
            (told["last_run"] or {}).pop(added, None)
        told.pop("outlook", None)
    assert status["datasets"] == before["datasets"]
    assert (status["assets"], (table_digests(connection), served(connection))) == (before["assets"], content)
    assert history()[:2] == runs[:2]
    times = {"started_at": None, "finished_at": None}
    assert [run | times for (run,) in history()] == [run | times for (run,) in runs]
    assert waypost("psql", "-U", "reader", "-XAt", "-c", "SELECT count(*) FROM waypost.pipeline_runs") == "3\n"

    waypost("approve", "feed_plan")
    waypost("rollback", "feed_plan")
    waypost.run("feed_plan")
    assert [(run["state"], bool(run["outputs"])) for (run,) in history()[2:]] == [
        ("succeeded", True),
        ("succeeded", False),
    ]

    # Its run brings today's functions, and holds the moved feed. They then read the earlier generations.
    assert "its stops moved" in waypost.held_because("timetable_t")
    assert (calendar(), departures("2027-01-01")) == calendars[1] != calendars[0]
    waypost("rollback", "timetable_t")
    assert (calendar(), departures("2027-01-01")) == calendars[0]

    for dag in ("stops_refresh", "places_refresh", "match_town"):
        waypost.run(dag)
    assert (table_digests(connection), served(connection)) == content
    assert waypost.status()["match_town"] | {"generation": 0} == before["match_town"] | {"generation": 0}
