import io
import zipfile

import pytest

from support.feeds import EXTRAS, FEED, column, edited, rows, unzipped, zipped
from waypost.errors import BadInputError, RefusedError
from waypost.registry import pipeline_runs

FULL = FEED | EXTRAS
CONFIG = """
[assets.feed]
[assets.names]
[assets.colours]
[pipelines.p]
kind = "schedule"
slots = { schedule = "feed", stop_names = "names", route_metadata = "colours" }
"""


def publish(desk, files=FULL, settings=""):
    desk.configure(CONFIG + settings)
    desk.push("feed", files)
    return desk.run("p")


def test_untouched_files_pass_through_as_bytes_and_the_zip_is_reproducible(desk):
    files = FULL | {"routes.txt": '\ufeff"route_id",route_type\r\n"R1", 3\r\nR2,3', "docs/read me.pdf": b"\xff%"}
    first = publish(desk, {f"folder/{name}": body for name, body in files.items()})
    assert desk.files("p") == unzipped(zipped(files))
    assert first.slots == {"schedule": {"feed": 1}, "stop_names": {"names": None}, "route_metadata": {"colours": None}}
    assert publish(desk, zipped(dict(reversed(files.items())), zipfile.ZIP_STORED)).outputs == first.outputs
    with zipfile.ZipFile(io.BytesIO(desk.latest("out/p"))) as archive:
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_a_file_that_consumers_could_not_read_is_written_as_the_spec_asks(desk):
    saved = "Stops\n" + FEED["stops.txt"].replace(",", ";").replace(".", ",").replace("stop_name", "Stop Name")
    publish(desk, FEED | {"stops.txt": saved.encode("cp1252"), "routes.txt": FEED["routes.txt"].encode("utf-16")})
    assert desk.files("p") == unzipped(zipped(FEED))


def test_overrides_change_their_cells_alone_and_report_rows_that_match_nothing(desk):
    desk.configure(CONFIG)
    desk.push("names", 'Overrides\nStop ID;Name;note\n007;"Lake, ""Pier""";x\n\n7;Seven;\n2;;\n'.encode("cp1252"))
    desk.push("colours", "route_id,route_color,route_long_name\nR1,#ff0000,Red'; DROP TABLE routes\nR2,9900,\nR9,0,\n")
    files = edited(
        FULL, "stops.txt", "zone_id\nP,Zürich,47.5,8.5,1,,", "zone_id,note,note\nP,Zürich,47.500,8.5,1,,,a,b"
    )
    report = publish(desk, files).report
    out = desk.files("p")
    assert column(out, "stops", "stop_name") == ["Zürich", "Zürich Süd", "Mill", 'Lake, "Pier"']
    assert out["stops.txt"].decode().splitlines()[:2] == files["stops.txt"].splitlines()[:2]
    assert column(out, "routes", "route_color", "route_long_name") == [
        ("FF0000", "Red'; DROP TABLE routes"),
        ("009900", ""),
    ]
    assert report["stop_names"]["names"] == {"applied": 2, "unmatched": ["7"], "ignored_columns": ["note"]}
    assert report["route_metadata"]["colours"]["unmatched"] == ["R9"]


@pytest.mark.parametrize(
    ("key", "content", "cause"),
    [
        ("names", "id,stop_name\n1,A", "lacks the column stop_id"),
        ("names", "stop_id,label\n1,A", "no column to apply"),
        ("names", "stop_id,stop_name,new_name\n1,A,B", "several columns of names"),
        ("names", "stop_id,stop_name\n1,A\n1,B", "two values of stop_name"),
        ("names", "stop_id,stop_name\n1,Bern, Post", "more values than columns for 1"),
        ("names", 'stop_id,stop_name\n1,"A\n2,B', "never closed"),
        ("names", "stop_id,stop_name\n,A", "without stop_id"),
        ("colours", "route_id,route_color\nR1,red", "six hexadecimal digits"),
    ],
)
def test_an_ambiguous_overrides_file_is_refused_at_the_push(desk, key, content, cause):
    desk.configure(CONFIG)
    with pytest.raises(BadInputError, match=cause):
        desk.push(key, content)


def test_a_route_takes_its_dependants_with_it(desk):
    report = publish(desk, settings='remove_routes = ["R2", 9]').report
    out = desk.files("p")
    assert column(out, "trips", "trip_id") == ["T1"]
    assert set(column(out, "stop_times", "trip_id")) == {"T1"}
    assert set(column(out, "shapes", "shape_id")) == {"H1"}
    assert column(out, "calendar_dates", "service_id") == ["week"]
    assert column(out, "fare_attributes", "fare_id") == ["F1"]
    assert column(out, "translations", "record_id") == ["2"]
    assert column(out, "route_colours", "route_id") == ["R1"]
    assert rows(out, "transfers") == rows(out, "frequencies") == []
    assert out["stops.txt"].decode() == FULL["stops.txt"]
    assert report["removed"]["unmatched_routes"] == ["9"]


def test_a_station_takes_its_platforms_and_a_trip_goes_with_its_second_last_stop(desk):
    publish(desk, settings='remove_stops = ["P"]')
    out = desk.files("p")
    assert column(out, "stops", "stop_id") == ["2", "007"]
    assert (column(out, "trips", "trip_id"), rows(out, "pathways")) == (["T1", "T2"], [])
    publish(desk, settings='remove_stops = ["007"]')
    out = desk.files("p")
    assert column(out, "stop_times", "trip_id", "stop_id") == [("T1", "1"), ("T1", "2")]
    assert column(out, "fare_attributes", "fare_id") == ["F2"]


def test_a_broken_reference_keeps_the_last_good_feed(desk):
    publish(desk)
    good, broken = desk.latest("out/p"), edited(FULL, "stop_times.txt", "007,3", "8,3")
    with pytest.raises(BadInputError, match=r"stop_times\.txt: 1 rows have a stop_id .* such as 8"):
        publish(desk, broken)
    assert (desk.latest("out/p"), pipeline_runs.recent(desk.connection, "p")[0].state) == (good, "failed")
    assert desk.query("TABLE waypost.arrivals") == []
    assert len(publish(desk, broken, 'integrity = "warn"').report["integrity_errors"]) == 1


def test_a_run_builds_from_the_versions_that_it_chose_and_cannot_publish_over_a_newer_one(desk):
    desk.configure(CONFIG)
    desk.push("feed", FULL)
    first = desk.plan("p")
    desk.push("names", "stop_id,stop_name\n2,New")
    desk.finish("p", first)
    assert b"New" not in desk.files("p")["stops.txt"]
    assert desk.query("SELECT cause FROM waypost.arrivals") == [("names",)]
    outdated = desk.plan("p")
    desk.run("p")
    desk.finish("p", first)
    with pytest.raises(RefusedError, match="has published since"):
        desk.finish("p", outdated)
    assert b"New" in desk.files("p")["stops.txt"]


def test_a_users_step_gets_the_tables_and_its_own_slot(desk, home):
    (home.root / "mine.py").write_text(
        "def shout(feed):\n"
        "    word = feed.slots['word'][0].read_text()\n"
        "    feed.db.execute('UPDATE stops SET stop_name = upper(stop_name) || ?', [word])\n"
        "    feed.db.execute('CREATE TABLE counts AS SELECT trip_id, count(*) AS calls FROM stop_times GROUP BY 1')\n"
        "    return 'shouted'\n"
        "def crash(feed):\n"
        "    1 / 0\n"
    )
    config = CONFIG.replace("slots = {", 'slots = { word = "word",') + 'steps = ["mine.py:shout"]\n[assets.word]'
    desk.configure(config)
    desk.push("feed", FEED)
    with pytest.raises(RefusedError, match="without a version of word"):
        desk.run("p")
    desk.push("word", "!")
    assert desk.run("p").report["steps"] == {"mine.py:shout": "shouted"}
    out = desk.files("p")
    assert column(out, "stops", "stop_name")[0] == "LAKE!"
    assert (out["counts.txt"], out["trips.txt"].decode()) == (b"trip_id,calls\nT1,3\nT2,2\n", FEED["trips.txt"])
    desk.configure(config.replace("shout", "crash"))
    with pytest.raises(RefusedError, match=r"mine\.py:crash failed: ZeroDivisionError"):
        desk.run("p")


@pytest.mark.parametrize(
    "name", ["aguascalientes", "caltrain-2023", "humboldt-flex", "soundtransit-2024-12", "wta-2026-02"]
)
def test_real_feeds_come_out_saying_the_same(desk, real_data, name):
    desk.configure(CONFIG + "[assets.twin]\nversioning = 'gtfs'")
    content = (real_data / f"gtfs/{name}.zip").read_bytes()
    for key in ("feed", "twin"):
        desk.push(key, content)
    desk.run("p")
    assert not desk.push("twin", desk.latest("out/p"))["new"]
