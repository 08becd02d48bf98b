"""`waypost init`. Nothing that it writes for a live source is ever run."""

import json
import re
import shutil
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.config import load_config
from support.feeds import FEED, edited, zipped
from waypost import clock
from waypost.cli import waypost as command
from waypost.lifecycle import datasets
from waypost.overture.plain_files import find_files
from waypost.paths import DEPLOYMENT, config_path
from waypost.samples.stops import write_border
from waypost.samples.tutorials import write_samples

BOX = "7.4,46.9,7.5,47.0"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    write_border(folder / "border.geojson")
    (folder / "stops.zip").write_bytes(zipped({"stops.txt": FEED["stops.txt"]}))
    (folder / "cut.osm").write_text('<osm version="0.6">\n<node id="1" lat="4')
    (folder / "point.geojson").write_text('{"type": "Point", "coordinates": [7, 47]}')
    return folder


@pytest.fixture
def init(samples, tmp_path, monkeypatch):
    """In a folder with the samples. Gives what was said, or the refusal."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    # Reading a configuration sets it for the whole process.
    monkeypatch.setattr(clock, "_zone", clock.zone())
    monkeypatch.delenv("WAYPOST_CONFIG")

    def run(*arguments, refused=False):
        result = CliRunner().invoke(command, ["init", *arguments])
        assert bool(result.exit_code) == refused, result.output or result.exception
        return result.output or str(result.exception)

    return run


def written():
    return load_config(config_path())


def test_without_options_it_says_that_this_is_switzerland_and_names_the_other_ways(init):
    said = init()
    assert config_path().read_bytes() == (DEPLOYMENT / "waypost.toml").read_bytes()
    assert all(word in said for word in ("Switzerland", "--feed", "--osm", "--area"))
    assert "exists already" in init("--feed", "gtfs.zip", refused=True)
    assert config_path().read_bytes() == (DEPLOYMENT / "waypost.toml").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "dags"),
    [
        ("--feed gtfs.zip", "feed_main timetable_main"),
        ("--feed gtfs.zip --osm osm.xml --name town", "feed_town timetable_town match_town"),
        ("--feed gtfs.zip --feed stops.zip --osm osm.xml", "feed_main timetable_main match_main"),
        ("--feed stops.zip --osm osm.xml", "match_main"),
        ("--area -122.5,37.7,-122.3,37.8", "places_refresh"),
        ("--area border.geojson --osm shops.osm", "places_refresh"),
        ("--files places*.parquet", "places_refresh"),
        (f"--area {BOX} --type building", "overture_building"),
        ("--files buildings.parquet --type building --name houses", "overture_houses"),
    ],
)
def test_it_sets_up_only_what_follows_and_names_the_runs(init, arguments, dags):
    said = init(*arguments.split())
    assert re.findall(r"waypost run (\w+)", said) == dags.split()
    assert {one.dag_id for one in datasets.all_in(written()) if not one.unconfigured_because} == set(dags.split())
    assert not any(key.startswith("ch/") for key in written().assets)


def test_places_are_linked_to_an_extract_but_not_to_a_source_of_stops_alone(init, server):
    init("--area", "[7.4, 46.9, 7.5, 47]", "--osm", "shops.osm")
    assert (written().places.osm, written().places.area) == ("main/osm", ((7.4, 46.9, 7.5, 47),))
    config_path().unlink()
    init("--feed", "gtfs.zip", "--area", BOX, "--osm", f"{server.url}/api/interpreter")
    assert (written().places.osm, written().wiring.extents) == (None, {"main/osm": ["main/schedule"]})
    assert not server.requests
    config_path().unlink()
    assert "not linked" in init("--feed", "gtfs.zip", "--area", BOX, "--osm", "osm.xml")
    assert (written().places.osm, written().matching["main"].osm) == (None, "main/osm")


@pytest.mark.parametrize("name", ["line\nbreak.zip", "back\\slash.zip", "caf\udce9.zip"], ids=ascii)
def test_a_path_that_the_configuration_cannot_name_is_refused(init, name):
    shutil.copy("gtfs.zip", name)
    assert "Rename it" in init("--feed", name, refused=True)


def test_a_parquet_file_that_cannot_be_opened_by_its_name_is_refused(init):
    shutil.copy("places.parquet", "odd\tname.parquet")
    assert "control character or an empty part. Rename it" in init("--files", "odd*.parquet", refused=True)


@pytest.mark.parametrize("name", ['it\'s "ours" #1', "Zürich [2027] \N{BUS}", "~tilde", "a*b"])
@pytest.mark.parametrize("config", ["waypost.toml", "else[w]here/waypost.toml"])
def test_odd_paths_lead_to_the_same_files_wherever_the_configuration_is(init, tmp_path, monkeypatch, name, config):
    monkeypatch.setenv("WAYPOST_CONFIG", config)
    (folder := tmp_path / name).mkdir()
    for file in ("gtfs.zip", "border.geojson", "places.parquet"):
        shutil.move(file, folder)
    init("--feed", f"{folder}/gtfs.zip", "--area", f"{folder}/border.geojson", "--files", f"{folder}/*.parquet")
    found = written().assets["main/schedule"].url, written().places.area, *find_files(written().places.files)
    assert found[:2] == (f"{folder}/gtfs.zip", f"{folder}/border.geojson")
    assert [file.location for file in found[2:]] == [f"{folder}/places.parquet"]


def test_realtime_addresses_give_live_departures_and_an_archive(init, server):
    init("--feed", "gtfs.zip", "--realtime", "trip_updates.pb", "--realtime", f"{server.url}/VehiclePositions.pb")
    config, keys = written(), ["main/trip_updates", "main/vehicle_positions"]
    assert [*config.timetables["main"].realtime] == config.datasets["archive_main"].input_assets == keys
    assert ([config.asset(key).poll_seconds for key in keys], server.requests) == ([20, 20], [])


def test_a_file_beside_the_configuration_is_named_relatively_and_a_link_stays_one(init):
    Path("latest.zip").symlink_to("gtfs.zip")
    init("--feed", "./latest.zip")
    assert 'url = "latest.zip"' in config_path().read_text()


def test_the_schedules_are_in_the_feeds_time_zone(init):
    Path("west.zip").write_bytes(zipped(edited(FEED, "agency.txt", "Europe/Zurich", "America/Vancouver")))
    init("--feed", "west.zip")
    assert written().schedules.timezone == "America/Vancouver"
    config_path().unlink()
    assert "this machine's time zone" in init("--feed", "http://127.0.0.1:9/gtfs.zip")


def test_feeds_of_one_name_or_host_get_keys_of_their_own(init, server):
    Path("other").mkdir()
    shutil.copy("gtfs.zip", "other")
    feeds = ("gtfs.zip", "other/gtfs.zip", f"{server.url}/t0ken.zip", f"{server.url}/b.zip")
    init(*(part for feed in feeds for part in ("--feed", feed)))
    vendors = [key.removesuffix("/schedule") for key in written().pipelines["main"].bound("schedule")]
    assert vendors == ["gtfs", "gtfs_2", "127_0_0_1", "127_0_0_1_2"]


@pytest.mark.parametrize("url", ['http://127.0.0.1:9/g.zip?key=s3cret&a="b"', "http://me:s3cret@127.0.0.1:9/g.zip"])
def test_a_url_with_a_secret_is_kept_private_and_never_shown(init, url):
    said = init("--feed", url)
    assert (written().assets["main/schedule"].url, stat.S_IMODE(config_path().stat().st_mode)) == (url, 0o600)
    assert ("s3cret" in said, "version control" in said) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--name town", "nothing to start from. Add --feed"),
        ("--osm osm.xml", "Add --feed, or --area"),
        (f"--osm osm.xml --area {BOX} --type building", "Add --feed, or --area"),
        (f"--osm http://127.0.0.1:9/api/interpreter --area {BOX}", "give --osm an extract"),
        (f"--osm osm.xml --area {BOX}", "Give a whole extract"),
        (f"--osm cut.osm --area {BOX}", "is cut off or damaged at line 2. Get a whole copy"),
        ("--feed gtfs.zip --type building", "Add --area"),
        ("--feed gtfs.zip --name Zürich-Nord", "Try --name zurich_nord."),
        ("--feed gtfs.zip --name a_store", "Try --name astore."),
        ("--feed gtfs.zip --feed ./gtfs.zip", "one feed twice"),
        ("--feed gtfs.zip --feed stops.zip --encoding cp1250", "describe one feed"),
        ("--feed none.zip", "there is no file"),
        ("--feed example.org/gtfs.zip?key=s3cret", "start a URL with https://"),
        ("--feed ftp://me:s3cret@127.0.0.1/gtfs.zip", "starts with http://"),
        ("--feed .", "is a folder"),
        ("--feed osm.xml", "Give a GTFS zip"),
        ("--feed stops.zip", "match its stops alone with --osm"),
        ("--feed gtfs.zip --osm gtfs.zip", "Give an .osm.pbf file"),
        ("--area 7.4,46.9,7.5", "four numbers"),
        ("--area 7.4 46.9 7.5 47.0", "write a box as"),
        ("--area 7.4,47.0,7.5,46.9", "--area: must be west, south, east, north"),
        ("--area 37.7,-122.5,37.8,-122.3", "--area: must be [west, south, east, north]"),
        ("--area point.geojson", "holds no polygon"),
        ("--area gtfs.zip", "Give GeoJSON"),
        (f"--area {BOX} --type buildings", "--type: the types are address,"),
        ("--files none/*.parquet", "No Parquet file"),
        ("--files osm.xml", "Give Parquet files"),
        ("--files places.parquet places-next.parquet", "put a pattern in quotes"),
        ("--files s3://bucket/places", "Download the files first"),
    ],
)
def test_a_refusal_names_the_cause_and_the_next_step_and_writes_nothing(init, arguments, said):
    refusal = init(*arguments.split(), refused=True)
    assert said in refusal
    assert ("s3cret" in refusal, config_path().exists()) == (False, False)


def run_what_it_names(waypost, *arguments):
    for dag_id in re.findall(r"waypost run (\w+)", waypost("init", *map(str, arguments))):
        waypost("run", dag_id)
    return waypost.status()["datasets"]


@pytest.mark.long
def test_a_placeholder_in_a_url_is_filled_from_the_connection_that_it_names(waypost, server):
    said = waypost("init", "--feed", server.serve("/gtfs.zip", zipped(FEED)) + "?key={secret}")
    variable, connection = re.search(r"export (\w+)='(.*)'", said).groups()
    waypost("run", "feed_main", **{variable: json.dumps(json.loads(connection) | {"password": "s3cret"})})
    assert [request.path for request in server.requests] == ["/gtfs.zip?key=s3cret"]


@pytest.mark.long
@pytest.mark.parametrize(("city", "count"), [("helsinki", 3), ("portland", 1), ("paris", 1)])
def test_a_real_city_runs_as_it_is_set_up(waypost, real_data, city, count):
    folder = real_data / "cities" / city
    told = run_what_it_names(waypost, "--feed", folder / "gtfs.zip", "--osm", folder / "osm.pbf")
    assert [bool(one["generation"]) for one in told.values()] == [True] * count


@pytest.mark.long
def test_real_feeds_and_places_run_as_they_are_set_up(waypost, real_data):
    feeds = ("--feed", real_data / "gtfs/caltrain-2023.zip", "--feed", real_data / "gtfs/wta-2026-02.zip")
    told = run_what_it_names(waypost, *feeds, "--files", real_data / "overture/places/sf_soma_2025-09.parquet")
    assert [bool(one["generation"]) for one in told.values()] == [True] * 3
