"""Following runs in the console, from a deployment's first scheduled ones on."""

import io
import re
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from support.command import Waypost
from support.console import console_of
from support.feeds import FEED, zipped
from support.http import Answer, SourceServer
from support.places import AREA, Overture
from support.scheduler import running
from waypost.samples.overture_world import QUIET_MONTH

pytestmark = pytest.mark.long

CONFIG = """
schedules.timezone = "Pacific/Auckland"
schedules.stops = "15 6 1 1 *"
schedules.places = "0 5 1 1 *"
schedules.timetables = "0 5 1 1 *"
schedules.housekeeping = "0 5 1 1 *"
places = {{ catalog = "{mirror.catalog}", changelog = "{mirror.changelog}", area = {area} }}
pipelines.plan = {{ kind = "schedule", slots = {{ schedule = "feed", stop_names = "names" }}, debounce_ms = 100 }}
timetables.later.gtfs = "unsent"
[assets]
feed = {{}}
names = {{}}
unsent = {{}}
notes = {{}}
"""


@pytest.fixture(scope="module")
def sources(sample_bodies):
    with SourceServer() as server:
        server.urls = {role: server.serve(f"/{role}", body) for role, body in sample_bodies.items()}
        server.answer("/osm", Answer(503))
        yield server


@pytest.fixture(scope="module")
def overture(tmp_path_factory):
    return Overture(tmp_path_factory.mktemp("mirror"), 600)


@pytest.fixture(scope="module")
def up(tmp_path_factory, sources, overture):
    waypost = Waypost(tmp_path_factory.mktemp("runs"))
    text = CONFIG.format(mirror=overture.mirror, area=list(AREA))
    text += "".join(f'"ch/{role}" = {{ url = "{url}", attempts = 1 }}\n' for role, url in sources.urls.items())
    (waypost.folder / "waypost.toml").write_text(text)
    # So that a task waits for as long as a test looks at it.
    waypost.environment["AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY"] = "3600"
    with running(waypost, "stops_refresh") as scheduler:
        yield scheduler


@pytest.fixture(scope="module")
def console(browser, up):
    with console_of(browser, up, timezone_id="America/Denver", locale="en-US") as opened:
        yield opened


def shows_log(console, link, text):
    link.click()
    console.page.wait_for_url(re.compile("/tasks/"))
    expect(console.page.get_by_text(text).first).to_be_visible()


def test_a_task_that_waits_to_retry_shows_its_cause_and_log_and_the_page_then_fills_in_place(
    up, console, sources, sample_bodies
):
    expect(console.tab("Overview").locator("#stops")).to_contain_text(re.compile("retried.*fetch_osm.*503"))
    run = console.tab("Stops").locator("#run")
    expect(run).to_contain_text(re.compile("waiting to retry.*Started by the schedule.*503", re.S))
    expect(console.button("Refresh")).to_be_disabled()
    shows_log(console, run.get_by_role("link", name="The log of fetch_osm"), "503")

    frame = console.open("stops")
    frame.locator("body").evaluate("body => body.dataset.same = true")
    sources.serve("/osm", sample_bodies["osm"])
    up.clear(up.runs()[0], "fetch_osm")
    expect(frame.locator("[data-same] #run")).to_contain_text(re.compile("succeeded.*complete", re.S))
    expect(frame.locator("[data-same] #particular")).to_contain_text("Match rate")


def test_a_scheduled_run_waits_for_a_first_input_without_failing(console, value):
    expect(console.tab("Timetables").locator("#run")).to_contain_text(
        re.compile("succeeded.*unsent has no version", re.S)
    )
    assert value("SELECT count(*) FROM waypost.alerts WHERE event = 'run_failed'") == 0


def test_refresh_is_followed_cannot_be_pressed_twice_and_stale_sources_are_named(up, console, sources):
    gate, frame = threading.Event(), console.tab("Stops")
    sources.routes["/atlas"] = lambda _: gate.wait(100) and Answer(503)
    console.confirm("Refresh")
    expect(frame.locator("#run")).to_contain_text(re.compile(r"running.*by hand.*\d+ of \d+.*fetch_atlas", re.S))
    expect(console.button("Refresh")).to_be_disabled()
    assert up.runs()[-1]["dag_run_id"].replace("+", "%2B").replace(":", "%3A") in frame.get_by_role(
        "link", name="Open the run"
    ).get_attribute("href")
    gate.set()
    expect(frame.locator("#run")).to_contain_text(re.compile("Last run.*succeeded.*atlas_cached", re.S))
    expect(console.button("Refresh")).to_be_enabled()
    expect(frame.locator("#runs tr")).to_have_count(2)

    expect(frame.locator("#state")).to_contain_text(re.compile("ch/atlas is stale.*503"))
    shown = PdfReader(console.download("PDF summary").path()).pages[0].extract_text()
    stored = PdfReader(io.BytesIO((up.waypost.home.data / "stats_summary.pdf").read_bytes())).pages[0].extract_text()
    assert ("ch/atlas is stale" in shown, "built from stale sources" in stored) == (True, True)
    assert re.search(r"Report [\d-]+ [\d:]+ NZ[DS]T", shown)


def test_a_paused_dag_says_so_and_is_unpaused_here(up, console):
    frame = console.tab("Stops")
    up.api.client.patch(f"{up.url}/api/v2/{up.dag}", json={"is_paused": True}).raise_for_status()
    expect(frame.locator("#run")).to_contain_text("Nothing starts while the DAG is paused")
    expect(console.button("Refresh")).to_be_disabled()
    console.confirm("Unpause")
    expect(console.button("Refresh")).to_be_enabled()
    assert not up.api.get(up.dag)["is_paused"]


def test_the_schedule_has_its_zone_and_times_are_in_the_viewers(console):
    frame = console.tab("Stops")
    time = frame.locator("#run dd time").last
    moment = datetime.fromisoformat(time.get_attribute("datetime"))
    assert f"{moment.astimezone(ZoneInfo('Pacific/Auckland')):%m-%d %H:%M}" == "01-01 06:15"
    expect(time).to_have_text(re.compile(r"\d{4}-12-31 10:15 MST"))
    console.page.evaluate("localStorage.timezone = JSON.stringify('UTC')")
    expect(time).to_have_text(re.compile(r"\d{4}-12-31 17:15 UTC"))


def test_places_keep_typed_text_through_a_run_and_a_rolled_back_release_is_loaded_again(console, overture, value):
    first, frame = overture.latest, console.tab("Places")
    expect(frame.locator("#run")).to_contain_text(re.compile("Last run.*succeeded", re.S))
    second = overture.next_month(QUIET_MONTH)
    console.confirm("Refresh")
    expect(frame.locator("#run h3")).to_have_text("Current run")
    frame.get_by_label("Name or address").fill("half typ")
    expect(frame.locator("#run")).to_contain_text(re.compile("Last run.*succeeded.*delta", re.S))
    expect(frame.locator("#state")).to_contain_text(second)
    expect(frame.get_by_label("Name or address")).to_have_value("half typ")
    expect(frame.get_by_label("Name or address")).to_be_focused()

    console.confirm("Go back to this")
    expect(frame.locator("#state")).to_contain_text(first)
    expect(console.tab("Overview").locator("#places")).to_contain_text(
        re.compile("rolled back.*The rollback was", re.S)
    )
    frame = console.tab("Places")
    console.confirm("Load again")
    expect(frame.locator("#state")).to_contain_text(second)
    assert value("SELECT release FROM places.current") == second
    expect(frame.locator("#run h3")).to_have_text("Last run")


def test_a_failed_run_links_to_the_log_of_its_task(up, console):
    frame = console.tab("Places")
    up.api.post("dags/places_refresh/dagRuns", {"logical_date": None, "conf": {"release": "2020-01-01.0"}})
    expect(frame.locator("#run")).to_contain_text(re.compile("Last run.*failed.*has expired", re.S))
    address = frame.locator("#runs tr").nth(1).get_by_role("link").first.get_attribute("href")
    shows_log(console, frame.locator("#runs").get_by_role("link", name="The log of discover"), "has expired")
    # The form of the link to a mapped task.
    console.page.goto(f"{up.url}{address}/tasks/load_partition/mapped/0")
    expect(console.page.get_by_text("Returned value").first).to_be_visible()
    console.open("")


def test_a_pipelines_page_follows_an_upload_and_its_report_is_readable(up, console):
    frame = console.go("registry/assets/names")
    for content, said in ((b"", "is empty"), (b"stop_id,stop_name\n1,Quay\n404,Lost", "Version 1 is now the latest")):
        console.upload(content)
        expect(console.message).to_contain_text(said)
        expect(console.message).not_to_contain_text("source")
    expect(frame.locator("#versions tbody td").first).to_have_text("1")
    frame = console.go("registry/pipelines/plan")
    expect(frame.locator("#run")).to_contain_text("waiting for a version of feed")
    up.http("POST", "api/assets/feed/versions", "admin", content=zipped(FEED)).raise_for_status()
    expect(frame.locator("#runs .badge.warn")).to_have_text(re.compile(r"succeeded, \d+ warnings"))

    console.follow(frame.get_by_role("link", name="Report"))
    expect(frame.locator("#warnings")).to_contain_text("404")
    expect(frame.locator("#report")).to_contain_text(re.compile(r"Stop overrides.*Applied\s*1", re.S))
    assert not re.search(r"[{}]|\['", frame.locator("main").inner_text())
    console.follow(frame.locator("p", has_text="stop_names").get_by_role("link", name="v1"))
    expect(frame.locator("h1")).to_contain_text("names")
    expect(frame.locator("#versions [aria-current] td").first).to_have_text("1")


def test_a_long_list_has_pages_and_a_download_its_extension(up, console):
    for number in range(1, 33):
        up.http("POST", "api/assets/notes/versions", "admin", content=f"a,b\n{number},2").raise_for_status()
    frame, firsts = console.go("registry/assets/notes"), []
    for _ in range(2):
        console.follow(frame.locator("#versions").get_by_role("link", name="Older"))
        firsts.append(frame.locator("#versions tbody td").first.inner_text())
    assert (firsts, frame.locator("#versions").get_by_role("link", name="Older").count()) == (["17", "2"], 0)
    names = []
    for key in ("notes", "ch/atlas", "ch/gtfs", "ch/osm", "ch/border", "out/plan/id_map"):
        console.go(f"registry/assets/{key}")
        names.append(console.download("Download the latest").suggested_filename)
    of_stops = ["ch_atlas_v1.csv", "ch_gtfs_v1.zip", "ch_osm_v1.osm", "ch_border_v1.geojson"]
    assert names == ["notes_v32.csv", *of_stops, "out_plan_id_map_v1.csv"]


def test_a_wrong_border_is_refused_by_name(up, console):
    for wrong in (b'{"type": "Feature", "geometry": {"type": null}}', b'{"a": 1}'):
        said = up.http("POST", "api/assets/ch/border/versions", "admin", content=wrong).json()["detail"]
        assert ("border" in said, "NoneType" in said) == (True, False)
    expect(console.go("registry/assets/ch/border").locator("#fetches")).to_contain_text(
        "The border has no valid GeoJSON geometry in feature 1. Export it again as GeoJSON."
    )


def test_the_overview_counts_the_stale_assets_that_it_leaves_out_and_gives_ages_in_words(up, console, value):
    config = up.waypost.folder / "waypost.toml"
    config.write_text(config.read_text() + "".join(f"old{n} = {{ stale_after_seconds = 60 }}\n" for n in range(10)))
    for number in range(10):
        up.http("POST", f"api/assets/old{number}/versions", "admin", content=b"x").raise_for_status()
    aged = (
        "UPDATE waypost.fetches SET finished_at = finished_at - interval '99579827 s' WHERE asset ~ '^old' RETURNING 1"
    )
    value(aged)
    feeds = console.tab("Overview").locator("#feeds")
    expect(feeds).to_contain_text("Nothing good has arrived for 3 years")
    stale = sum(asset["stale"] for asset in up.http("GET", "api/status", "viewer").json()["assets"].values())
    expect(feeds.get_by_role("link", name=f"{stale - 8} more stale inputs")).to_be_visible()


def test_a_wrong_address_gets_a_page(console):
    for path, said in (
        ("problems?priority=9", "wrong priority"),
        ("problems?type=nope", "no problem type nope"),
        ("registry/diff", "wrong old"),
        ("stops?runs=x", "page's number"),
        ("places/contracts/99999999999999999999", "no such contract"),
    ):
        expect(console.go(path).locator(".empty")).to_contain_text(said)


def test_an_expired_login_leads_to_airflows_and_back(up, console):
    def log_in(link):
        link.click()
        console.page.locator("input[name=username]").fill("admin")
        console.page.locator("input[name=password]").fill(up.password)
        console.page.locator("[type=submit]").click()
        expect(console.frame.locator("h1")).to_contain_text("Registry")

    frame = console.go("problems/decisions")
    console.page.context.clear_cookies()
    frame.get_by_role("link", name="Registry").click()
    log_in(frame.get_by_role("link", name="Log in"))
    console.loaded()
    console.page.context.clear_cookies()
    expect(console.message).to_contain_text("no longer up to date. Your login has expired.")
    log_in(console.button("Log in"))
