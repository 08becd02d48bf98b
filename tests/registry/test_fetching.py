import gzip
import logging
import time
from datetime import date

import pytest
from blake3 import blake3

from support.http import LAST_MODIFIED, Answer
from waypost import clock
from waypost.errors import BadInputError, UnreachableError
from waypost.registry import catalog
from waypost.registry.locations import timetable_year
from waypost.store.blobs import Blobs


def test_bytes_are_stored_under_their_hash_and_a_b_a_is_three_versions(fetch, server, connection, home):
    versions = [fetch(server.serve("/f", body)).version for body in (b"A", b"A", b"B", b"A")]
    assert versions == [1, 1, 2, 3]
    digest = catalog.latest_version(connection, "a").digest
    assert digest == blake3(b"A").hexdigest()
    assert Blobs(home).path(digest).read_bytes() == b"A"
    assert fetch(server.url + "/f", key="b").version == 1


def test_both_validators_are_sent_and_a_304_keeps_the_servers_description(fetch, server):
    url = server.serve("/f", b"A", **{"Content-Disposition": "attachment; filename*=UTF-8''f%C3%BCr.csv"})
    first, second = fetch(url), fetch(url)
    assert server.requests[1].headers["If-None-Match"] == first.response.etag
    assert server.requests[1].headers["If-Modified-Since"] == LAST_MODIFIED
    assert server.requests[1].headers["User-Agent"].startswith("waypost/")
    assert (second.outcome, second.response.download_filename) == ("not_modified", "für.csv")


def test_the_hash_decides_when_validators_are_absent_or_lie(fetch, server):
    url = server.answer(
        "/f",
        Answer(200, b"A"),
        Answer(200, b"A", {"ETag": '"1"'}),
        Answer(200, gzip.compress(b"A"), {"ETag": '"2"', "Content-Encoding": "gzip"}),
        Answer(200, b"B", {"ETag": '"2"'}),
    )
    assert [fetch(url).outcome for _ in range(4)] == ["new", "unchanged", "unchanged", "new"]


def test_a_304_that_names_another_file_is_not_believed(fetch, server):
    older = {"Last-Modified": "Mon, 01 Jun 2026 00:00:00 GMT"}
    url = server.answer(
        "/f", Answer(200, b"A", {"Last-Modified": LAST_MODIFIED}), Answer(304, headers=older), Answer(200, b"B", older)
    )
    assert [fetch(url).outcome for _ in range(2)] == ["new", "new"]


@pytest.mark.parametrize("cause", ["lapsed", "switched_off", "other_url", "blob_damaged"])
def test_validators_are_withheld_when_they_cannot_be_trusted(fetch, server, connection, home, cause):
    url = server.serve("/f", b"A")
    fetch(url)
    blob = Blobs(home).path(blake3(b"A").hexdigest())
    if cause == "lapsed":
        connection.execute("UPDATE waypost.fetches SET finished_at = finished_at - interval '8 days'")
    if cause == "blob_damaged":
        blob.write_bytes(b"?")
    result = fetch(url + "?year=2" * (cause == "other_url"), conditional=cause != "switched_off")
    assert (result.outcome, blob.read_bytes()) == ("unchanged", b"A")


def test_redirects_start_afresh_and_no_secret_is_stored_or_logged(fetch, server, connection, caplog):
    caplog.set_level(logging.DEBUG)
    server.serve("/storage/gtfs.zip", b"A")
    signed = [Answer(302, headers={"Location": f"/storage/gtfs.zip?signature=SECRET{nth}"}) for nth in range(3)]
    url = server.answer("/permalink", *signed).replace("://", "://user:SECRET@") + "?key=SECRET"
    assert fetch(url).response.final_url == f"{server.url}/storage/gtfs.zip"
    assert fetch(url).outcome == "not_modified"
    assert server.requests[-1].path.endswith("SECRET1")
    server.answer("/storage/gtfs.zip", Answer(500))
    with pytest.raises(UnreachableError) as failure:
        fetch(url, attempts=2)
    stored = connection.execute("SELECT string_agg(fetches::text, '') FROM waypost.fetches").fetchone()[0]
    assert "SECRET" not in stored + caplog.text + str(failure.value)


def test_passing_failures_are_retried_and_retry_after_is_obeyed(fetch, server):
    arrivals = []
    answers = [Answer(429, headers={"Retry-After": 2}), Answer(200, b"A", {"Content-Length": 9}), Answer(200, b"whole")]

    def route(_):
        arrivals.append(time.monotonic())
        return answers.pop(0)

    server.routes["/f"] = route
    assert fetch(server.url + "/f", attempts=3).response.content_length == 5
    assert arrivals[1] - arrivals[0] >= 2


@pytest.mark.parametrize(
    ("answer", "error", "message", "requests"),
    [
        (Answer(404), BadInputError, "404 Not Found", 1),
        (Answer(206, b"A"), BadInputError, "206", 1),
        (Answer(304), BadInputError, "304", 1),
        (Answer(302, headers={"Location": "/f"}), BadInputError, "redirects too often", 11),
        (Answer(200, bytes(2000)), BadInputError, "max_bytes", 1),
        (Answer(200, gzip.compress(bytes(9000)), {"Content-Encoding": "gzip"}), BadInputError, "max_bytes", 1),
        (Answer(503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), UnreachableError, "503", 1),
        (Answer(502), UnreachableError, "502", 2),
    ],
)
def test_failures_are_recorded_and_make_no_version(fetch, server, connection, answer, error, message, requests):
    with pytest.raises(error, match=message):
        fetch(server.answer("/f", answer), attempts=2, max_bytes=1000)
    assert len(server.requests) == requests
    assert message in catalog.last_fetch(connection, "a").error
    assert catalog.latest_version(connection, "a") is None


def test_a_stalled_server_times_out(fetch, server):
    server.routes["/f"] = lambda _: time.sleep(1) or Answer(200, b"late")
    with pytest.raises(UnreachableError, match="did not answer in time"):
        fetch(server.url + "/f", timeout_seconds=0.1)


def test_an_overpass_query_is_posted_as_plain_text_every_time(fetch, server):
    url = server.serve("/interpreter", b"<osm/>")
    for _ in range(2):
        fetch(url, overpass_query='node["name"="Zürich"];out;')
    request = server.requests[-1]
    assert (request.method, request.body.decode(), request.sent) == ("POST", 'node["name"="Zürich"];out;', 6)
    assert request.headers["Content-Type"] == "text/plain; charset=utf-8"


def test_a_local_file_is_versioned_by_content_or_by_every_fetch(fetch, tmp_path):
    file = tmp_path / "source"
    with pytest.raises(UnreachableError, match="no file at"):
        fetch(file)
    outcomes = []
    for content in (b"A", b"A", b"B"):
        file.write_bytes(content)
        outcomes.append(fetch(file).outcome)
    assert outcomes == ["new", "not_modified", "new"]
    assert fetch(file, versioning="timestamp").outcome == "new"


@pytest.mark.parametrize(
    ("day", "year"),
    [
        ("2025-12-13", 2025),
        ("2025-12-14", 2026),
        ("2026-12-12", 2026),
        ("2026-12-13", 2027),
        ("2024-12-08", 2024),
        ("2024-12-14", 2024),
        ("2024-12-15", 2025),
    ],
)
def test_the_timetable_year_begins_after_the_second_saturday_of_december(day, year):
    assert timetable_year(date.fromisoformat(day)) == year


def test_the_url_follows_the_timetable_year(fetch, server):
    server.serve(f"/timetable-{timetable_year(clock.today())}/permalink", b"A")
    assert fetch(server.url + "/timetable-{timetable_year}/permalink").outcome == "new"
