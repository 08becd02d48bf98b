"""Boston's recording, moved to the present and served over loopback to `waypost up`, as its users see it."""

import csv
import io
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage
from playwright.sync_api import expect
from pypdf import PdfReader

from support.command import Waypost, wait_for
from support.console import console_of
from support.feeds import unzipped, with_rows, zipped
from support.http import Answer, SourceServer
from support.scheduler import running

pytestmark = pytest.mark.long

FEEDS = ("trip_updates", "vehicle_positions")
# Of each feed's messages, so many lie in the past. The last few are fetched, and the others imported.
PAST, FETCHED = 200, 15
CONFIG = """
assets.feed.url = "gtfs.zip"
assets.trip_updates = {{url = "{url}/trip_updates", poll_seconds = 0.5, expire_after_seconds = 600}}
assets.vehicle_positions = {{url = "{url}/vehicle_positions", poll_seconds = 0.5, expire_after_seconds = 600}}
timetables.t = {{gtfs = "feed", realtime = ["trip_updates", "vehicle_positions"], public = true}}
archives.a.timetable = "t"
"""


def moved(content, seconds, day):
    message = FeedMessage.FromString(content)
    message.header.timestamp += seconds
    for entity in message.entity:
        part = entity.vehicle if entity.HasField("vehicle") else entity.trip_update
        part.timestamp += seconds * bool(part.timestamp)
        part.trip.start_date = day
        for call in getattr(part, "stop_time_update", ()):
            for event in (event for event in (call.arrival, call.departure) if event.time):
                event.time += seconds
    return message.SerializeToString()


def moved_feed(files, then, now):
    """Into a zone where it is about the recording's hour. Returns the feed and its day."""
    zone = ZoneInfo(f"Etc/GMT{(now.hour - 10 + 12) % 24 - 12:+}")
    before, after = datetime.fromtimestamp(then, ZoneInfo("America/New_York")), now.astimezone(zone)
    shift, day = after.replace(tzinfo=None) - datetime.combine(after.date(), before.time()), f"{after:%Y%m%d}"

    def later(text):
        return f"{datetime.strptime(text, '%H:%M:%S').replace(tzinfo=zone) + shift:%H:%M:%S}" if text else ""

    names = "arrival_time", "departure_time"
    files = with_rows(
        files, "stop_times", lambda found: [row | {one: later(row[one]) for one in names} for row in found]
    )
    files = {name: body.replace(b"America/New_York", zone.key.encode()) for name, body in files.items()}
    return {name: body.replace(b"20230508", day.encode()) for name, body in files.items()}, day


@pytest.fixture(scope="module")
def up(recorded, tmp_path_factory):
    feed, messages = recorded("boston")
    waypost, now = Waypost(tmp_path_factory.mktemp("boston")), datetime.now(ZoneInfo("UTC")).replace(microsecond=0)
    then = int(sorted((messages / FEEDS[0]).iterdir())[PAST - 1].stem)
    files, day = moved_feed(unzipped(feed.read_bytes()), then, now)
    (waypost.folder / "gtfs.zip").write_bytes(zipped(files))
    with SourceServer() as server:
        (waypost.folder / "waypost.toml").write_text(CONFIG.format(url=server.url))
        shift, sent = int(now.timestamp()) - then, 0
        for name in FEEDS:
            past = [path for path in sorted((messages / name).iterdir()) if int(path.stem) <= then]
            (waypost.folder / "earlier" / name).mkdir(parents=True)
            for path in past[:-FETCHED]:
                target = waypost.folder / f"earlier/{name}/{int(path.stem) + shift}.pb"
                target.write_bytes(moved(path.read_bytes(), shift, day))
            server.answer(f"/{name}", *(Answer(200, moved(path.read_bytes(), shift, day)) for path in past[-FETCHED:]))
            sent += len(past)
        waypost.environment["AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE"] = "false"
        with running(waypost, "archive_a") as scheduler:
            scheduler.sent, scheduler.shift, scheduler.until = sent, shift, then
            scheduler.truth = list(csv.DictReader(feed.with_name("truth.csv").read_text().splitlines()))
            assert "Added" in waypost("archive", "import", "a", "earlier")
            yield scheduler


@pytest.fixture(scope="module")
def settled(up, value):
    fetched = "SELECT count(*) FROM waypost.asset_versions WHERE asset <> 'feed'"
    wait_for(lambda: value(fetched) == len(FEEDS) * FETCHED)
    wait_for(lambda: value("SELECT count(*) FROM waypost.live_states WHERE state = 'live'") == len(FEEDS))
    assert up.trigger()["state"] == "success"
    return up


def test_every_message_is_archived_and_ends_in_stop_visits(settled, value):
    assert value("SELECT sum(messages) FROM waypost.archive_chunks") == settled.sent
    found = value(
        "SELECT jsonb_object_agg(trip_id_performed || ' ' || scheduled_stop_sequence,"
        " extract(epoch FROM actual_arrival_time) - %s) FROM archive_a.stop_visits WHERE actual_arrival_time NOTNULL",
        settled.shift,
    )
    due = [one for one in settled.truth if int(one["arrival"]) < settled.until - 30]
    errors = [abs(found.get(f"{one['trip_id']} {one['stop_sequence']}", 0) - int(one["arrival"])) for one in due]
    assert sum(error <= 10 for error in errors) > 0.98 * len(due) > 1000
    assert value("SELECT count(*) FROM archive_a.vehicle_locations WHERE geom NOTNULL") > 5000


def test_a_public_timetable_answers_without_a_login(settled):
    answer = settled.http("GET", "api/timetables/t/departures?stop_id=place-dwnxg")
    assert "predicted" in {one["status"] for one in answer.raise_for_status().json()}
    assert len(settled.http("GET", "api/timetables/t/vehicles").json()) > 20
    asked = {"t/departures?stop_id=none": 404, "t/stops?q=%00": 422, "other/vehicles": 401, "t/alerts": 200}
    assert {path: settled.http("GET", f"api/timetables/{path}").status_code for path in asked} == asked
    assert settled.http("GET", "archives/a/punctuality.csv").status_code == 401


def test_the_board_the_map_and_the_punctuality_page(settled, browser):
    with console_of(browser, settled) as console:
        page = console.open("timetables/t?stop=place-dwnxg")
        expect(page.locator("#board .badge").first).to_be_visible()
        expect(page.locator("#map")).to_have_attribute("data-vehicles", re.compile(r"\d\d"))

        page = console.go("archives/a")
        expect(page.locator("svg").filter(has_text="Orange").first).to_be_visible()
        page.get_by_label("Route", exact=True).select_option("Orange")
        console.follow(console.button("Show"))
        expect(page.get_by_text("Route Orange Line, direction 0").first).to_be_visible()
        table = console.download("CSV by stop").path().read_text("utf-8-sig")
        assert "Downtown Crossing" in {row["stop_name"] for row in csv.DictReader(io.StringIO(table))}
        document = console.download("PDF").path()
        assert "Downtown Crossing" in "".join(one.extract_text() for one in PdfReader(document).pages)
