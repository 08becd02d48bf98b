"""The runbook's entries, followed in the browser under a scheduler."""

import re
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from support.command import Waypost, wait_for
from support.console import console_of
from support.feeds import zipped
from support.model import Value
from support.operated import feed_of, names_of
from support.places import damage_a_page, without
from support.scheduler import running
from waypost.samples.overture_rows import render
from waypost.samples.overture_world import World

pytestmark = pytest.mark.long

CONFIG = """
schedules = { stops = "0 5 1 1 *", places = "0 5 1 1 *", timetables = "0 5 1 1 *", housekeeping = "0 5 1 1 *" }
places = { files = "places.parquet", search = false }
assets = { feed = {}, names = {} }
timetables.t.gtfs = "out/p"
[pipelines.p]
kind = "schedule"
slots = { schedule = "feed", stop_names = "names" }
debounce_ms = 100
validator_memory_gb = 0
"""
PLACES = render(World(300, 1, (8.0, 47.0, 8.5, 47.4)).first)


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    waypost = Waypost(tmp_path_factory.mktemp("runbook"))
    (waypost.folder / "waypost.toml").write_text(CONFIG)
    pq.write_table(PLACES[:250], waypost.folder / "places.parquet")
    damage_a_page(waypost.folder / "places.parquet")
    with running(waypost, "places_refresh") as scheduler:
        yield scheduler


@pytest.fixture(scope="module")
def console(browser, up):
    with console_of(browser, up) as opened:
        yield opened


def decide(console, button, *shown, note=""):
    console.button(button).first.click()
    expect(console.frame.locator("dialog")).to_contain_text(re.compile(".*".join(shown), re.S))
    console.frame.get_by_label("Note").fill(note)
    console.button("Confirm").click()


def state_is(console, state):
    expect(console.frame.locator("h1 .badge")).to_have_text(state, timeout=120_000)


def test_a_damaged_file_is_repaired_and_its_task_cleared(up, console, value):
    card = console.tab("Overview").locator("#places")
    expect(card).to_contain_text(re.compile("is damaged.*Fix the cause", re.S), timeout=120_000)
    card.get_by_role("link", name="The log of load_partition").click()
    expect(console.page.get_by_text("is damaged").first).to_be_visible()
    (run,) = up.settled(1)

    up.clear(run, "discover", downstream=False)
    expect(console.open("places").locator("#run")).to_contain_text(
        "did not finish. Only a part of it was cleared: clear load_partition"
    )
    pq.write_table(PLACES[:251], up.waypost.folder / "places.parquet", row_group_size=100)
    up.clear(run, "load_partition")
    state_is(console, "fresh")
    assert (up.settled(1)[0]["state"], value("SELECT count(*) FROM places.current")) == ("success", 251)


def test_a_release_is_held_approved_rolled_back_and_resumed(up, console, value):
    pq.write_table(without("phones")(PLACES), up.waypost.folder / "places.parquet")
    console.confirm("Refresh")
    state_is(console, "held")
    up.clear(up.settled(2)[1], "discover", downstream=False)
    wait_for(lambda: value("SELECT count(*) FROM waypost.runs WHERE (state, attempt) = ('held', 1)"))
    decide(console, "Approve", "phones is filled", "Places", "251", "300", note="Phones were withdrawn")
    state_is(console, "fresh")
    expect(console.frame.locator("#run")).to_contain_text(re.compile("approved.*It was held.*phones", re.S))
    expect(console.frame.locator("#actions")).to_contain_text(
        re.compile("admin.*Published.*Phones were withdrawn", re.S)
    )
    expect(console.message).to_be_hidden()

    decide(console, "Roll back", "Places", "300", "251")
    state_is(console, "rolled back")
    decide(console, "Resume", "Release")
    expect(console.frame.locator("#now")).to_contain_text(re.compile("on its way|Current run"))
    state_is(console, "held")
    decide(console, "Reject", "Places", "251", "300", "Release")
    state_is(console, "rejected")
    assert value("SELECT count(*) FROM places.current") == 251


def test_a_correction_goes_out_past_a_rejected_feed_and_a_rollback_reaches_the_timetable(up, console, value):
    def push(key, content):
        up.http("POST", f"api/assets/{key}/versions", "admin", content=content).raise_for_status()

    def timetable_has(name):
        served = "SELECT count(*) FROM timetable_t.stops WHERE stop_name = %s"
        wait_for(lambda: value("SELECT to_regclass('timetable_t.stops')") and value(served, name))
        replace(up, dag="dags/timetable_t").settled(1)

    push("feed", zipped(feed_of(Value(0))))
    timetable_has("Stop 0")
    push("feed", zipped(feed_of(Value(1, is_bad=True))))
    push("names", names_of(Value(1)))
    frame = console.go("registry/pipelines/p")
    state_is(console, "held")
    replace(up, dag="dags/feed_p").settled(2)
    expect(frame.locator("#state")).to_contain_text(re.compile(r"names\s+not used"))
    expect(frame.locator("#runs tr").first).to_contain_text(re.compile("names.*v1.*It was held", re.S))
    decide(console, "Reject", "Stops", "150", "11", "Version 2 of feed", "Version 1 of names")
    timetable_has("Name 1")
    state_is(console, "rejected")

    decide(console, "Roll back", "goes back too: timetable_t")
    expect(console.message).to_contain_text("timetable_t went back")
    assert value("SELECT stop_name FROM timetable_t.stops WHERE stop_id = '0'") == "Stop 0"
    assert console.go("timetables/t").get_by_role("button", name="Roll back").count() == 0
