"""`waypost demo`, and then the console on its data, in Chromium inside Airflow's frame."""

import csv
import io
import json
import re
from dataclasses import replace

import geopandas
import httpx
import pytest
import yaml
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from pypdf import PdfReader

from support.command import Waypost, wait_for
from support.http import Answer, SourceServer
from support.scheduler import running
from waypost.paths import DEPLOYMENT
from waypost.samples.agency import OVERRIDES, SCHEDULES

pytestmark = pytest.mark.long

MARKUP = "=1+1<img src=x onerror=\"document.title='run'\">"
TOKEN = "for-prometheus"
READS = [
    *("", "stops", "problems", "problems/list", "problems/points", "problems/border", "problems/entries/1"),
    *("problems.csv", "problems.geojson", "problems.parquet", "places", "places/contracts/5", "registry"),
    *("registry/assets/sample/osm", "registry/pipelines/schedule-qa", "manual/", "manual/docs/places.md", "metrics"),
    *("stats.json", "stats_summary.pdf", "static/console.css", "api/status", "api/places/search?q=a"),
    *("api/places/similar?q=a&west=0&south=0&east=1&north=1", "api/assets/sample/osm/latest"),
    *("api/assets/sample/osm/versions", "api/assets/out/schedule-prod/versions/1", "api/assets/out/schedule-qa/held"),
]
READS += ["matching/town", "matching/town/problems", "matching/town/problems.osm", "problems/decisions"]
READS += ["api/stops/decisions", "api/match_town/decisions/export"]
READS += ["overture/buildings", "registry/runs/1", "archives/prod", "archives/prod/punctuality.csv"]
READS += ["api/timetables/prod/departures?stop_id=S2", "api/timetables/prod/vehicles", "timetables/prod/lines"]
READS += ["timetables/prod", "api/diff?old=a&new=b", "registry/diff?old=a&new=b", "registry/runs/1/diff"]
WRITES = ["api/stops/rollback?generation=3", "api/places/rollback?generation=6", f"api/assets/{OVERRIDES}/versions"]
WRITES += ["api/feed_schedule-qa/approve?generation=9", "api/feed_schedule-prod/resume"]
WRITES += ["api/stops/decisions", "api/match_town/decisions/1/undo", "api/match_town/decisions/import"]
WRITES += [f"api/assets/{OVERRIDES}/preview", f"api/assets/out/schedule-qa/promote?to={OVERRIDES}"]


DATASET_PAGES = (
    "stops",
    "places",
    "overture/buildings",
    "matching/town",
    "timetables/prod",
    "registry/pipelines/schedule-qa",
)
# What is off screen or must be scrolled to sideways, and figures that wrap or reach into their neighbour.
MISFITS = """page => [
    ...(page.scrollWidth > page.clientWidth ? [page] : []),
    ...[...page.querySelectorAll("nav a, header button, header .button, .card")]
        .filter((one) => one.getBoundingClientRect().right > page.clientWidth),
    ...[...page.querySelectorAll("section.card, dt")].filter((one) => one.scrollWidth > one.clientWidth),
    ...[...page.querySelectorAll(".figure b")]
        .filter((one) => one.scrollWidth > one.clientWidth || one.clientHeight > 30),
].map((one) => one.textContent.trim().slice(0, 40))"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    real = Waypost(tmp_path_factory.mktemp("demo"))
    elsewhere = {"AIRFLOW_CONN_WAYPOST_DB": "postgres://nobody@%2Fnowhere/real", "WAYPOST_STORAGE": "real"}
    waypost = Waypost(real.home.root / "demo", home=real.home.root / "demo")
    waypost.real, waypost.output = real, real("demo", **elsewhere)
    return waypost


@pytest.fixture(scope="module")
def outside():
    """The webhook and the tile server."""
    with SourceServer() as server:
        server.otherwise = lambda _: Answer(204, headers={"Access-Control-Allow-Origin": "*"})
        yield server


@pytest.fixture(scope="module")
def up(demo, outside):
    demo.environment |= {
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
        "AIRFLOW_CONN_WAYPOST_ALERTS": f"{outside.url}/hook",
        "WAYPOST_METRICS_TOKEN": TOKEN,
    }
    with running(demo, "places_refresh") as scheduler:
        scheduler.first_overview = scheduler.http("GET", "", "viewer").text
        replace(SCHEDULES["qa"], trips=30).write(demo.home.root / "gutted.zip")
        pushed = (demo.home.root / "gutted.zip").read_bytes()
        scheduler.http("POST", "api/assets/pims/qa/schedule/versions", "admin", content=pushed).raise_for_status()
        wait_for(lambda: demo.dataset("feed_schedule-qa")["state"] == "held")
        yield scheduler


def alerts(outside, event):
    posted = (json.loads(request.body) for request in outside.requests if request.path == "/hook")
    return [alert["text"] for alert in posted if alert["event"] == event]


def test_the_demo_runs_each_run_type_away_from_the_real_data(demo):
    lines = demo.output.splitlines()
    outcomes = [line.split()[1].rstrip(":") for line in lines if line.startswith("  =>")]
    assert outcomes[:6] == ["complete", "atlas_cached", "atlas_cached_bootstrap", "Stops", "snapshot", "delta"]
    assert outcomes[-4:] == ["held", "fresh", "fresh", "rolled_back"]
    assert "pims/qa/schedule changes to version 4 on" in demo.output
    assert (len(lines) < 50, "match_stops" in demo.output) == (True, False)
    assert "match_stops" in (demo.home.logs / "demo.log").read_text()
    assert "1 route, against 3 published" in demo.output
    assert "15 input versions. Runs: realtime-prod 3, realtime-qa 3, schedule-prod 1, schedule-qa 1." in demo.output
    assert "realtime-prod 3, realtime-qa 3, schedule-prod 2, schedule-qa 2." in demo.output
    assert re.search(r"=> delta.*Links to OSM: [1-9][\d,]* computed, [1-9][\d,]* kept", demo.output)
    assert re.search(r'"backrei.*\n  => Bäckerei', demo.output)
    assert "Stops matched: 94 of 96." in demo.output
    assert "Stops: 1 renamed." in demo.output
    assert re.search(r"departures at Old Town\n  => (line 1 on \w+ \d\d:\d\d(, |\n)){3}", demo.output)
    assert re.search(r"Realtime: the .* will leave at .*\nOf 3 recorded days, \d\d % of the calls", demo.output)
    assert "waypost up" in demo.output
    assert demo.output.count("env -u AIRFLOW_CONN_WAYPOST_DB -u WAYPOST_STORAGE WAYPOST_HOME=") == 2
    assert demo.real.status()["stops"] is None


def test_the_demos_first_overview_is_green_but_for_its_rollback(up):
    badges = re.findall(r'class="badge (\w+)">([^<]+)', up.first_overview)
    assert [text for tone, text in badges if tone != "good"] == ["rolled back"]
    assert 'class="error"' not in up.first_overview


def test_only_one_loopback_port_listens(up):
    processes = {*up.process.children(recursive=True), *up.waypost.processes()}
    sockets = [found for process in processes if process.is_running() for found in process.net_connections()]
    listening = {f"http://{found.laddr.ip}:{found.laddr.port}" for found in sockets if found.status == "LISTEN"}
    assert listening == {up.url}
    assert httpx.get(f"{up.url}/api/v2/dags").status_code == 401
    assert "already running" in up.waypost("up", code=1)
    assert "is healthy" in up.waypost("health", "scheduler") + up.waypost("health", "host")


def test_strangers_get_nothing_and_viewers_change_nothing(up):
    for path in READS:
        for accepted in ("text/html", "application/json"):
            refused = up.http("GET", path, headers={"Accept": accepted})
            assert (refused.status_code, len(refused.content) < 500) == (401, True), path
    before = up.waypost.status()["places"]
    for path in WRITES:
        assert [up.http("POST", path, user, content=b"x").status_code for user in (None, "viewer")] == [401, 403]
        assert up.http("POST", path, "admin", {"Sec-Fetch-Site": "same-site"}, content=b"x").status_code == 403
    assert up.waypost.status()["places"] == before
    for path in ("stops", "places", f"registry/assets/{OVERRIDES}", "registry/pipelines/schedule-qa"):
        assert not re.search("data-post|data-upload", up.http("GET", path, "viewer").raise_for_status().text)
    with_token = [up.http("GET", path, headers={"Authorization": f"Bearer {TOKEN}"}) for path in ("metrics", "stops")]
    assert [answer.is_success for answer in with_token] == [True, False]


def test_the_overview_and_the_analytics_in_airflows_theme(console, value):
    frame = console.tab("Overview")
    expect(frame.locator("#stops")).to_contain_text("atlas_cached_bootstrap because of forced")
    expect(frame.locator("#places")).to_contain_text("delta")
    expect(frame.locator("#feeds")).to_contain_text("running")

    frame = console.tab("Stops")
    expect(frame.locator("#particular > .figures b").first).to_have_text(
        f"{value('SELECT count(*) FROM stops.atlas_stops'):,}"
    )
    expect(frame.locator("#trends circle")).to_have_count(4 * 3)
    assert "\N{EN DASH}" not in frame.locator("main .figures, #changes, .card:has(.bar)").all_inner_texts()
    with console.page.expect_download() as download:
        frame.get_by_role("link", name="PDF summary").click()
    assert "Matching stages" in PdfReader(download.value.path()).pages[0].extract_text()

    for theme, colour in (("dark", "rgb(13, 18, 25)"), ("light", "rgb(245, 247, 249)")):
        console.page.evaluate("theme => document.documentElement.className = theme", theme)
        expect(frame.locator("body")).to_have_css("background-color", colour)


@pytest.mark.parametrize("width", [1280, 390])
def test_every_page_fits_and_every_datasets_has_the_same_parts(console, width):
    console.page.set_viewport_size({"width": width, "height": 800})
    for path in (
        *DATASET_PAGES,
        "",
        "problems",
        "registry",
        f"registry/assets/{OVERRIDES}",
        "registry/runs/3",
        "registry/pipelines/realtime-qa",
        "registry/diff?old=out/schedule-qa&new=out/schedule-qa@held",
        "places?q=bäckerei",
        "places/contracts/5",
        "archives/prod?route=R0",
        "manual/",
    ):
        frame = console.go(path)
        assert frame.locator("html").evaluate(MISFITS) == [], path
        if path in DATASET_PAGES:
            parts = frame.locator("main :is(#state, #run, #findings, #published, #runs)").evaluate_all(
                "all => all.map(one => one.id)"
            )
            assert parts == ["state", "run", "findings", "published", "runs"], path
            expect(console.button("Refresh")).to_be_visible()
    frame = console.go("problems?type=attributes")
    frame.locator("#list [data-entry]").first.click()
    assert frame.locator(".differs td").first.bounding_box()["width"] > 120
    assert frame.locator("html").evaluate(MISFITS) == []
    console.page.set_viewport_size({"width": 1280, "height": 800})


def test_problems_are_filtered_mapped_compared_and_opened_in_an_editor(up, console, value):
    chosen = (
        "FROM stops.problems JOIN stops.stops_matched AS entry ON entry.id = stop_id"
        " JOIN stops.atlas_stops USING (sloid)"
        " WHERE (problem_type, priority, atlas_business_org_abbr) = ('distance', 3, 'SBB')"
    )
    node = value(f"SELECT osm_node_id {chosen} ORDER BY problems.id")
    value("UPDATE stops.osm_nodes SET osm_uic_name = %s WHERE osm_node_id = %s RETURNING 1", MARKUP, node)
    frame = console.tab("Problems")
    expect(frame.locator("#map")).to_have_attribute("data-points", str(value("SELECT count(*) FROM stops.problems")))
    frame.get_by_role("button", name="Next").click()
    expect(frame.locator(".pager")).to_contain_text("51 to")

    for name, option in (("Type", "distance"), ("Priority", "3"), ("Operator", "SBB")):
        frame.get_by_label(name, exact=True).select_option(option)
    count = value(f"SELECT count(*) {chosen}")
    expect(frame.locator("#total")).to_have_text(str(count))
    expect(frame.locator("#map")).to_have_attribute("data-points", str(count))
    frame.locator("#list [data-entry]").first.click()
    expect(frame.locator("#entry .records")).to_contain_text(MARKUP)
    assert console.hosts == {up.url}

    console.page.context.route("https://www.openstreetmap.org/**", lambda route: route.fulfill(body="editor"))
    with console.page.context.expect_page() as tab:
        frame.get_by_role("link", name="Edit in iD").click()
    tab.value.wait_for_url(re.compile(rf"/edit\?editor=id&node={node}#map=19/4"))
    tab.value.close()

    files = {}
    for kind in ("CSV", "GeoJSON", "GeoParquet"):
        with console.page.expect_download() as download:
            frame.get_by_role("link", name=kind, exact=True).click()
        files[kind] = download.value.path().read_bytes()
    rows, features = list(csv.DictReader(io.StringIO(files["CSV"].decode("utf-8-sig")))), json.loads(files["GeoJSON"])
    table = geopandas.read_parquet(io.BytesIO(files["GeoParquet"]))
    assert len(rows) == len(features["features"]) == len(table) == count
    assert (rows[0]["osm_uic_name"], table["osm_uic_name"][0]) == (f"'{MARKUP}", MARKUP)
    assert features["features"][0]["geometry"]["coordinates"] == [table.geometry[0].x, table.geometry[0].y]
    assert all("OpenStreetMap" in one["attribution"] for one in (rows[0], features, table.iloc[0]))


def test_a_point_on_a_basemap_opens_its_problem(up, outside, console, value):
    config = up.waypost.folder / "waypost.toml"
    config.write_text(f'{config.read_text()}\n[console]\nbasemap = "{outside.url}/tiles/{{z}}/{{x}}/{{y}}.png"\n')
    sloid = value("SELECT sloid FROM stops.stops_matched WHERE stop_type = 'atlas_unmatched'")
    frame = console.tab("Problems")
    frame.get_by_label("Search").fill(sloid)
    expect(frame.locator("#map")).to_have_attribute("data-points", "1")
    wait_for(
        lambda: (
            console.page.wait_for_timeout(100) or any(asked.path.startswith("/tiles/") for asked in outside.requests)
        )
    )
    wait_for(
        lambda: frame.locator("#map").click(delay=100, force=True) or sloid in frame.locator("#entry").inner_text(), 60
    )
    expect(frame.locator("#entry")).to_contain_text("OpenStreetMap has no counterpart")
    assert up.http("GET", "problems/list?generation=1", "viewer").status_code == 409
    assert up.http("GET", "problems/list?q=%00", "viewer").status_code == 422


def test_a_decision_from_the_browser_survives_a_refresh_and_a_rollback(up, console, value):
    def opened(problem_type):
        frame = console.tab("Matching")
        frame.locator("main").get_by_role("link", name="Problems", exact=True).click()
        expect(frame.locator("#map[data-points]")).to_be_visible()
        frame.get_by_label("Type", exact=True).select_option(problem_type)
        return frame

    def serves(matched):
        is_idle = "NOT EXISTS (SELECT FROM waypost.runs WHERE state = 'running')"
        wait_for(lambda: value(f"SELECT count(*) = {matched} AND {is_idle} FROM match_town.matches"))

    for kind, button, said in (
        ("distance", "The feed is wrong", "Not OSM's fault"),
        ("wrong_id", "None in OSM", "None in"),
    ):
        frame = opened(kind)
        expect(frame.locator("#total")).to_have_text("1")
        frame.locator("#list [data-entry]").click()
        frame.get_by_label("Note").fill(MARKUP)
        frame.get_by_role("button", name=button).click()
        expect(frame.locator(".decided")).to_contain_text(re.compile(rf"{said}.*by admin.*=1\+1<img", re.S))
    assert "data-decide" not in up.http("GET", "matching/town/problems/entries/1", "viewer").raise_for_status().text

    osm = (up.waypost.folder / "sources/town/osm.xml").read_bytes().replace(b"Kauri Street", b"Kauri Avenue")
    up.http("POST", "api/assets/town/osm/versions", "admin", content=osm).raise_for_status()
    serves(93)
    frame = console.tab("Matching")
    expect(frame.locator("#trends circle")).to_have_count(4 * 2)
    console.confirm("Roll back")
    expect(frame.locator("#message")).to_contain_text("Rolled match_town back")
    serves(93)
    assert value("SELECT count(*) FROM match_town.osm_stops WHERE name ~ 'Avenue'") == 0
    frame = opened("distance")
    expect(frame.locator("#total")).to_have_text("0")

    console.follow(frame.get_by_role("link", name="Decisions"))
    with console.page.expect_download() as download:
        frame.get_by_role("link", name="Export").click()
    assert download.value.path().read_text() == up.waypost("decisions", "export", "match_town")
    frame.get_by_label("An export").set_input_files(download.value.path())
    frame.get_by_role("button", name="Import").click()
    expect(frame.locator("#message")).to_have_text("New decisions: 0.")
    frame.get_by_role("button", name="Undo").last.click()
    frame.get_by_role("button", name="Confirm").click()
    expect(frame.locator("#decisions")).to_contain_text("undone by admin")
    assert re.fullmatch(r"2  reject 3020  by admin .*\n", up.waypost("decisions", "list", "match_town"))


def test_another_overture_type_has_the_same_page_and_metrics(up, console, value):
    frame = console.tab("Overture")
    expect(frame.locator("h1")).to_contain_text("buildings")
    expect(frame.locator("#published")).to_contain_text(f"{value('SELECT count(*) FROM overture_buildings.current'):,}")
    frame.locator("#published a").click()
    expect(frame.locator("h1")).to_contain_text(value("SELECT release FROM overture_buildings.releases"))
    assert 'waypost_overture_rows{dataset="overture_buildings"} 2000' in up.http("GET", "metrics", "viewer").text


def test_places_are_searched_rolled_back_and_refreshed(up, outside, console, value):
    release, name = (value(f"SELECT {column} FROM places.current ORDER BY id") for column in ("release", "name"))
    frame = console.tab("Places")
    frame.get_by_label("Name or address").fill(name)
    console.follow(frame.get_by_role("button", name="Search"))
    expect(frame.locator("#found a").first).to_have_text(name)
    found = up.http("GET", "api/places/search", "viewer", params={"q": name, "lon": 8, "lat": 47}).json()
    assert found == json.loads(up.waypost("search", name, "--near", "8", "47", "--json"))
    assert "no embeddings" in up.waypost("search", name, "--meaning", "7", "46", "8", "47", code=1)
    assert "no embeddings" in up.waypost("search", "--meaning", name, "--near", "8", "47", code=1)
    frame.locator("#published a").first.click()
    expect(frame.locator("h1")).to_have_text(f"The contract of {release}")

    frame = console.tab("Places")
    console.confirm("Roll back")
    expect(frame.locator("#message")).to_contain_text("Rolled places back")
    assert value("SELECT release FROM places.current") < release
    assert "no longer the published one" in up.http("POST", WRITES[1], "admin").text

    before = len(up.runs())
    console.confirm("Force a snapshot")
    run = up.settled(before + 1)[-1]
    assert (run["conf"], run["state"]) == ({"force_snapshot": True}, "success")
    expect(frame.locator("#run")).to_contain_text("snapshot because of forced")
    expect(frame.locator("h1 .badge")).to_have_text("rolled back")
    expect(frame.locator("#published tr", has_text=release).locator(".badge")).to_have_text("rolled back")

    changelog = up.waypost.folder / "sources/overture/changelog"
    changelog.rename(changelog.with_name("gone"))
    assert up.trigger(release=release)["state"] == "success"
    assert up.trigger(release="2020-01-01.0")["state"] == "failed"
    wait_for(lambda: alerts(outside, "run_failed"))
    assert ["(changelog_missing)" in text for text in alerts(outside, "fallback")] == [True]
    assert ["in discover. The release 2020-01-01.0" in text for text in alerts(outside, "run_failed")] == [True]
    expect(console.tab("Overview").locator("#places .error")).to_contain_text("has expired")


def test_a_held_feed_is_looked_at_and_approved_and_a_rolled_back_one_resumed(up, console):
    def opened(name):
        frame = console.tab("Overview")
        return console.follow(frame.locator("#feeds").get_by_role("link", name=name, exact=True))

    frame, before = opened("schedule-qa"), up.waypost.events("feed_schedule-qa")
    expect(frame.locator("#findings")).to_contain_text(
        re.compile("30 trips on a typical weekday .* against 300 published")
    )
    expect(frame.locator("#outlook")).to_contain_text("changes to version 4")
    frame.get_by_role("link", name="Compare it with what is served").click()
    expect(frame.locator(".changes .notice")).to_contain_text("Routes: 2 removed.")
    frame = opened("schedule-qa")
    frame.get_by_role("link", name="What changed").first.click()
    expect(frame.locator(".changes .notice")).to_contain_text("Routes: 2 removed.")
    frame = opened("schedule-qa")
    with console.page.expect_download() as download:
        frame.get_by_role("link", name="Download what is held").click()
    console.confirm("Approve")
    expect(frame.locator("#message")).to_contain_text("Published generation")
    assert download.value.path().read_bytes() == up.waypost.get("out/schedule-qa")
    assert "Nothing of feed_schedule-qa is held" in up.http("POST", WRITES[3], "admin").text
    wait_for(lambda: up.waypost.events("feed_schedule-qa") == [*before, "approval"])

    frame = opened("schedule-prod")
    expect(frame.locator("h1 .badge")).to_have_text("rolled back")
    console.confirm("Resume")
    wait_for(lambda: up.waypost.events("feed_schedule-prod") == ["run", "run", "rollback", "run"])


def test_an_upload_is_previewed_a_version_promoted_and_departures_shown(up, console, value):
    config = up.waypost.folder / "waypost.toml"
    config.write_text(f'{config.read_text()}\n[assets.tested]\nversioning = "gtfs"\n')
    versions = value("SELECT count(*) FROM waypost.asset_versions WHERE asset = %s", OVERRIDES)
    frame = console.tab("Registry")
    console.follow(frame.locator("#assets").get_by_role("link", name=OVERRIDES))
    names = f"stop_id,stop_name\nS3,{MARKUP.replace(chr(34), '')}".encode()
    console.upload(names, "Preview")
    expect(frame.locator("#preview h2")).to_contain_text(["schedule-qa would publish", "schedule-prod would publish"])
    expect(frame.locator("#preview")).to_contain_text("Stop 3 → =1+1<img")
    assert value("SELECT count(*) FROM waypost.asset_versions WHERE asset = %s", OVERRIDES) == versions

    frame = console.tab("Registry")
    console.follow(frame.locator("#assets").get_by_role("link", name="out/schedule-qa", exact=True))
    frame.get_by_role("button", name="Promote to tested").last.click()
    frame.get_by_role("button", name="Confirm").click()
    expect(frame.locator("#message")).to_contain_text("is now the latest of tested")
    assert re.search(r"promoted from out/schedule-qa@\d+ by admin", up.waypost("versions", "tested"))

    frame = console.tab("Timetables")
    frame.get_by_label("Stop").fill("stop 5")
    frame.get_by_role("button", name="Show").click()
    expect(frame.locator("#board h3")).to_contain_text("Stop 5")
    expect(frame.locator("#board tr")).to_have_count(15)
    frame.get_by_label("Stop").fill("STOP")
    frame.get_by_role("button", name="Show").click()
    frame.locator("#stops").get_by_role("link", name="Stop 7", exact=True).click()
    expect(frame.locator("#board h3")).to_contain_text("Stop 7")


def test_an_upload_becomes_a_version_and_shows_in_a_runs_snapshot(console, value):
    frame = console.tab("Registry")
    console.follow(frame.locator("#assets").get_by_role("link", name=OVERRIDES))
    for content, said in ((b"a,b", "lacks the column"), (b"stop_id,stop_name\nS1,Uploaded", "is now the latest")):
        console.upload(content)
        expect(frame.locator("#message")).to_contain_text(said)
    version = value("SELECT max(id) FROM waypost.asset_versions WHERE asset = %s", OVERRIDES)
    wait_for(lambda: not value("SELECT count(*) FROM waypost.arrivals"))
    frame.get_by_role("link", name="schedule-qa").click()
    expect(frame.locator("#runs tr").first).to_contain_text(f"{OVERRIDES} v{version}")


def test_the_manual_shows_live_values_and_its_links_lead_somewhere(up, console, value):
    frame = console.tab("Manual")
    expect(frame.locator("article img")).not_to_have_js_property("naturalWidth", 0)
    frame.locator("article").get_by_role("link", name="Statistics", exact=True).click()
    platforms = value("SELECT count(*) FROM stops.atlas_stops")
    expect(frame.get_by_role("row", name="summary.atlas_platforms").get_by_role("cell").last).to_have_text(
        f"{platforms:,}"
    )
    missing = up.http("GET", "manual/..%2Fpyproject.toml", "viewer", {"Accept": "text/html"})
    assert (missing.status_code, "<h1>Not found" in missing.text) == (404, True)


def test_metrics_have_the_facts_that_the_example_rules_ask_for(up, value):
    families = text_string_to_metric_families(up.http("GET", "metrics", "viewer").text)
    samples = {family.name: family.samples for family in families}
    assert sum(one.value for one in samples["waypost_stops_problems"]) == value("SELECT count(*) FROM stops.problems")
    assert samples["waypost_places_rows"][0].value == value("SELECT count(*) FROM places.current")
    assert samples["waypost_host_up"][0].value == 1
    rules = yaml.safe_load((DEPLOYMENT / "docs/alert-rules.yml").read_text())["groups"][0]["rules"]
    assert {name for rule in rules for name in re.findall(r"waypost_\w+", rule["expr"])} <= samples.keys()


def test_the_documented_role_reads_all_that_is_published_and_writes_nothing(up):
    (script,) = re.findall(r"```sql\n(CREATE ROLE.*?)```", (DEPLOYMENT / "docs/deployment.md").read_text(), re.S)
    up.waypost.query(script)
    reads = "SELECT count(*) > count(decision) FROM stops.problems, places.search('Café', 8, 47),"
    reads += " (TABLE places.osm_links LIMIT 1) l"
    assert up.waypost("psql", "-U", "reader", "-XAt", "-c", reads) == "t\n"
    for statement in ("DELETE FROM stops.problems", "TABLE waypost.generations"):
        assert "permission denied" in up.waypost("psql", "-U", "reader", "-c", statement, code=1)


def test_a_broken_configuration_is_named_and_hides_nothing(up):
    (up.waypost.folder / "waypost.toml").write_text("[plaecs]")
    shown = up.http("GET", "places", "viewer").raise_for_status().text
    assert ("plaecs: unknown key" in shown, "Publications" in shown) == (True, True)
    assert "waypost_config_valid 0.0" in up.http("GET", "metrics", "viewer").text
