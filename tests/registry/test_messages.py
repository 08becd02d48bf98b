"""A refusal names what is wrong with a file and what to do, however the file came."""

import gzip
import json
import zipfile
from io import BytesIO

import osmium
import pytest

from support.feeds import FEED, zipped
from waypost.errors import BadInputError
from waypost.registry.fetching import fetch_asset
from waypost.registry.health import asset_states

CONFIG = """
stops = {}
assets = { "ch/atlas" = {}, "ch/gtfs" = {}, "ch/osm" = {}, "ch/border" = {}, feed = {}, names = {}, live = {} }
pipelines.plan = { kind = "schedule", slots = { schedule = "feed", stop_names = "names" } }
pipelines.now = { kind = "realtime", slots.alerts = "live" }
"""
READERS = ("ch/atlas", "ch/gtfs", "ch/osm", "ch/border", "feed", "names", "live")


def packed(members):
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def collection(*geometries):
    features = [{"type": "Feature", "geometry": geometry} for geometry in geometries]
    return json.dumps({"type": "FeatureCollection", "features": features})


def refusal(desk, key, content):
    with pytest.raises(BadInputError) as raised:
        desk.push(key, content)
    return str(raised.value)


def test_every_reader_names_a_file_of_another_kind(desk, subtests):
    desk.configure(CONFIG)
    mistakes = {
        "is empty. Export": b"",
        "is an HTML page": b"<!doctype html><title>Log in</title>",
        "is JSON, not": b'{"error": "quota"}',
        "is XML, not": b'<?xml version="1.0"?><Error>AccessDenied</Error>',
        "is a spreadsheet": packed({"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"}),
        "is a PDF, not": b"%PDF-1.7\n\xe2\xe3",
        "is a gzip file, not .* Unpack it": gzip.compress(b"stop_id"),
    }
    for key in READERS:
        for cause, content in mistakes.items():
            with subtests.test(key=key, cause=cause), pytest.raises(BadInputError, match=cause):
                desk.push(key, content)


def test_a_file_of_the_right_kind_is_refused_with_its_fault(desk, subtests, tmp_path):
    with osmium.SimpleWriter(tmp_path / "a.pbf") as writer:
        writer.add_node(osmium.osm.mutable.Node(id=1, location=(8, 47)))
    pbf, point = (tmp_path / "a.pbf").read_bytes(), {"type": "Point", "coordinates": [8, 47]}
    desk.configure(CONFIG)
    for key, content, told in [
        ("ch/border", collection(None), "holds no polygon, nor any other geometry. Export the area as a polygon."),
        ("ch/border", collection(point), "holds no polygon, only points or lines. Export the area as a polygon."),
        ("ch/border", collection(point, {"rings": []}), "geometry in feature 2. Export it again as GeoJSON."),
        ("ch/border", collection(point)[:-9], "cut off or malformed at line 1. Export it again as GeoJSON."),
        ("ch/border", '{"features": 3}', "Export it as a GeoJSON FeatureCollection."),
        ("ch/border", "[1, 2]", "The border is not GeoJSON. Is it the right file?"),
        ("ch/osm", pbf[:-9], "The OSM file is cut off or damaged. Get a whole copy."),
        ("ch/osm", '<osm version="0.6">\n<node id="1', "cut off or damaged at line 2. Get a whole copy."),
        ("ch/osm", '<osm version="0.6"><node id="x"/></osm>', "damaged at 'x'. Get a whole copy."),
        ("ch/osm", "<osm><node/></osm>", 'Its root must be <osm version="0.6">.'),
        ("feed", zipped(FEED, zipfile.ZIP_BZIP2).replace(b"1AY&SY", b"damage"), "damaged zip file. Get a whole copy."),
        ("ch/atlas", pbf, "The ATLAS file is OSM PBF, not CSV. Convert it, or use the right file."),
        ("feed", zipped(FEED)[:-30], "The GTFS feed is a cut-off or damaged zip file. Get a whole copy."),
        ("feed", packed({"a.zip": zipped(FEED)}), "name the right inner zip as the asset's `feed_path`: a.zip."),
        ("names", "a;b\n1;2", "lacks the column stop_id. Its header starts 'a;b'."),
    ]:
        with subtests.test(key=key, told=told):
            assert refusal(desk, key, content).endswith(told)


def test_the_next_step_fits_how_the_file_came(desk, server):
    desk.configure(f"assets.a.url = '{server.serve('/a', b'')}'")
    assert refusal(desk, "a", b"") == "a: The file is empty. Export or download it again."
    with pytest.raises(BadInputError, match=r"The file is empty\. Check what the asset's `url` leads to"):
        fetch_asset(desk.registry, "a")


def test_one_of_something_is_singular(desk):
    desk.configure(CONFIG)
    desk.push("feed", FEED)
    assert desk.push("names", "stop_id,stop_name\nnone,A")["summary"] == ["0 of 1 id matches in plan. Not found: none."]
    desk.run("plan")
    assert desk.query("SELECT message FROM waypost.findings WHERE code = 'unmatched_ids'") == [
        ("names: 1 id matches nothing in stops.txt: none.",)
    ]


def test_an_age_is_told_in_a_fitting_unit(desk):
    desk.configure("assets.a.stale_after_seconds = 60")
    desk.push("a", "A")
    desk.connection.execute("UPDATE waypost.fetches SET finished_at = now() - interval '99579827 seconds'")
    (state,) = asset_states(desk.connection)
    assert state.stale_because(desk.registry.config.asset("a")) == "Nothing good has arrived for 3 years."
