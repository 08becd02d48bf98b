import json
import re
import zipfile

import pytest

from support.config import Config
from support.feeds import unzipped, with_rows, zipped
from support.job import shifted
from support.matched import MatchJob, decide
from waypost.conflation import decisions
from waypost.conflation.problem_files import fixes_file, problems_file
from waypost.conflation.problem_list import Filter, worst_first
from waypost.errors import BadInputError, HeldError
from waypost.lifecycle import leaving
from waypost.registry import windows

LINK = "SELECT osm_id, method FROM match_town.matches WHERE stop_id = %s"
DISTANCE = "SELECT problem_id, decision FROM match_town.problems WHERE problem_type = 'distance' AND stop_id = '2040'"


def is_due(job):
    return "dataset:match_town" in windows.open_windows(job.connection)


def test_it_follows_its_inputs_holds_a_collapse_and_rolls_back(job):
    assert (job.query(LINK, "1000"), job.run(), is_due(job)) == ([(1000, "id")], "unchanged", False)
    first = job.head.id
    job.push("osm", job.osm.replace(b'"1000"', b'"1999"'))
    assert (is_due(job), job.run(), job.query(LINK, "1000")) == (True, "published", [(1999, "score")])
    assert json.loads((job.home.data / "stats.json").read_bytes())["match_town"]["matched"] == 94

    with pytest.raises(BadInputError, match="cut off"):
        job.push("osm", job.osm[:5000])
    job.push("osm", shifted(job.osm))
    with pytest.raises(HeldError, match=r"0 of 96 \(0.0 %\) stops matched, against 94"):
        job.run()
    job.push("osm", job.osm.replace(b'"1000"', b'"1999"'))
    job.rollback()
    assert (job.run(), job.head.id, job.query(LINK, "1000")) == ("rolled_back", first, [(1000, "id")])
    leaving.resume(job.connection, job.dataset)
    assert (job.run(), job.query(LINK, "1000")) == ("published", [(1999, "score")])


def test_match_decisions_outweigh_ids_and_survive_a_rollback(job):
    job.push("osm", job.osm + b"\n")
    job.run()
    made = decide(job, "set", stop_id="1000", osm="https://www.openstreetmap.org/node/1001#map=19/1/2")
    assert decide(job, "set", stop_id="1000", osm="Node 1001") == made
    decide(job, "reject", stop_id="1010", osm="node/1010")
    decide(job, "reject", stop_id="1020")
    decide(job, "confirm", stop_id="5000", osm="node/5000")

    def links():
        return [job.query(LINK, stop) for stop in ("1000", "1010", "1020", "5000")]

    expected = [[(1001, "decision")], [], [], [(5000, "decision")]]
    assert (job.run(), links()) == ("published", expected)
    job.rollback()
    assert (is_due(job), job.run(), links(), job.run()) == (True, "published", expected, "rolled_back")

    decisions.undo(job.connection, job.dataset, made, "bob")
    decide(job, "confirm", stop_id="1020", osm="node/1020")
    assert (job.run(), links()[0], links()[2]) == ("published", [(1000, "id")], [(1020, "decision")])
    assert job.query("SELECT at > now() FROM waypost.alarms") == [(True,)]


def test_a_decision_follows_its_stop_and_never_stays_on_an_id_that_went_elsewhere(job, town):
    def push(change):
        files = unzipped((town / "gtfs.zip").read_bytes())
        for table in ("stops", "stop_times"):
            files = with_rows(files, table, lambda found: [change(row) for row in found])
        job.push("gtfs", zipped(files))
        assert job.run() == "published"

    decide(job, "set", stop_id="1000", osm="node/1001")
    job.run()
    push(lambda row: row | {"stop_id": {"1000": "5000", "5000": "1000"}.get(row["stop_id"], row["stop_id"])})
    (made,) = decisions.listed(job.connection, job.dataset)
    assert (job.query(LINK, "5000"), made["stop_id"], made["review_because"]) == ([(1001, "decision")], "5000", None)
    assert (job.query(LINK, "1000") != [(1001, "decision")], job.run()) == (True, "unchanged")
    job.rollback()
    assert decisions.listed(job.connection, job.dataset)[0]["stop_id"] == "1000"

    push(
        lambda row: (
            row
            | (
                {"stop_lat": float(row["stop_lat"]) + 0.0135}
                if row.get("stop_lat") and row["stop_id"] == "1000"
                else {}
            )
        )
    )
    assert job.query(LINK, "1000") != [(1001, "decision")]
    assert job.query("SELECT count(*) FROM waypost.findings WHERE code = 'lost_decisions'") == [(1,)]
    assert "1000 moved 1" in decisions.listed(job.connection, job.dataset)[0]["review_because"]


def test_a_dismissal_lasts_until_a_record_changes_materially(job):
    def listed(status):
        return worst_first(job.connection, job.dataset, Filter("distance", text="2040", status=status), 9)[0]

    ((problem, _),) = job.query(DISTANCE)
    decide(job, "other_side", problem_id=problem, note="The feed has it before the junction")
    assert (job.query(DISTANCE), listed("open"), listed("dismissed")) == ([(problem, "other_side")], 0, 1)
    job.push("osm", job.osm.replace(b"Totara Street at School Road", b"TOTARA Street at School-Road"))
    assert (job.run(), job.query(DISTANCE)) == ("published", [(problem, "other_side")])

    job.push("osm", re.sub(rb'(id="2040" lat="[^"]+" lon="173.26)\d', rb"\g<1>6", job.osm))
    assert (job.run(), job.query(DISTANCE), listed("open")) == ("published", [(problem, None)], 1)
    assert re.fullmatch(r"node/2040 moved \d+ m\.", decisions.listed(job.connection, job.dataset)[0]["review_because"])
    job.rollback()
    assert job.query(DISTANCE) == [(problem, "other_side")]


def test_an_export_imports_once_and_a_bad_one_changes_nothing(job):
    def standing():
        return [(one["verdict"], one["author"]) for one in decisions.listed(job.connection, job.dataset)]

    decide(job, "false", problem_id=job.query(DISTANCE)[0][0])
    decide(job, "set", stop_id="1000", osm="node/1001")
    decide(job, "reject", "bob", stop_id="1000")
    text = decisions.export(job.connection, job.dataset)
    job.connection.execute("DELETE FROM waypost.decisions")
    for bad in (text[:-40], text.replace("node/1001", "1001"), "[]"):
        with pytest.raises(BadInputError, match="not an export"):
            decisions.import_(job.connection, job.dataset, bad.encode())
    assert [decisions.import_(job.connection, job.dataset, text.encode(name)) for name in ("utf-16", "utf-8")] == [3, 0]
    assert (standing(), decisions.export(job.connection, job.dataset)) == ([("reject", "bob"), ("false", "ada")], text)
    for verdict, fields, message in (
        ("set", {"stop_id": "1000"}, "needs an OSM object"),
        ("set", {"stop_id": "1000", "osm": "way/1"}, "no OSM stop way/1"),
        ("reject", {"stop_id": "nowhere"}, "no stop nowhere"),
        ("false", {"problem_id": "0" * 16}, "no problem"),
    ):
        with pytest.raises(BadInputError, match=message):
            decide(job, verdict, **fields)


@pytest.mark.parametrize("kind", ["csv", "geojson", "osm", "maproulette.geojson"])
def test_a_download_holds_the_chosen_problems(job, kind):
    if kind == "osm":
        text = fixes_file(job.connection, job.home, job.dataset, job.head, Filter("wrong_id")).content.decode()
    else:
        text = problems_file(job.connection, job.dataset, Filter("wrong_id"), kind).decode()
    assert ("3020" in text, "1030" in text) == (True, False)


def test_overpass_is_asked_around_the_feed_and_again_when_that_grows(
    database, connection, home, server, town, tmp_path
):
    job = MatchJob(database, connection, home, url=server.serve("/api/interpreter", (town / "osm.xml").read_bytes()))
    job.push("gtfs", (town / "gtfs.zip").read_bytes())
    assert (job.run(), job.run()) == ("published", "unchanged")
    with zipfile.ZipFile(town / "gtfs.zip") as old, zipfile.ZipFile(tmp_path / "new.zip", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name) + b"x,Stray,10.05,20.05\ny,Unplaced,0,0\n" * (name == "stops.txt"))
    job.push("gtfs", (tmp_path / "new.zip").read_bytes())
    assert job.run() == "published"
    first, second = ({*re.findall(r"\((-?\d[-\d.,]+)\)", asked.body.decode())} for asked in server.requests)
    assert first == {"-41.41,173.19,-41.29,173.31", "-41.31,173.19,-41.19,173.31"}
    assert second == first | {"9.99,19.99,10.11,20.11"}


@pytest.mark.parametrize(
    ("matching", "message"),
    [
        ({"a": {"gtfs": "gtfs", "osm": "none"}}, "osm names none"),
        ({"a": {"gtfs": "osm", "osm": "gtfs"}}, "gtfs cannot be its osm"),
        ({"A b": {"gtfs": "gtfs", "osm": "osm"}}, "lower-case letters"),
        ({name: {"gtfs": "gtfs", "osm": "osm"} for name in ("a", "a_store")}, "holds the tables of matching.a"),
    ],
)
def test_a_wrong_section_is_named(matching, message):
    with pytest.raises(ValueError, match=message):
        Config(assets={"gtfs": {"versioning": "gtfs"}, "osm": {}}, matching=matching)
