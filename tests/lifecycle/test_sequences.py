"""Random days on call, with everything that tells of them held against a model after each step."""

import html
import io
import re
from contextlib import contextmanager
from random import Random

import pytest
from pypdf import PdfReader

from support import operated
from support.feeds import Desk
from support.model import Model, Value
from support.operated import Runs, stop_count
from support.places import Overture, release_name
from support.scheduler import serving_pages
from waypost import kinds
from waypost.deploy.postgres import PrivatePostgres
from waypost.lifecycle.datasets import check_input
from waypost.registry.context import registry_on

pytestmark = pytest.mark.long
FEED, FOLLOWERS = "feed_p", ("timetable_t", "match_m")
ACTIONS = {"good": 3, "bad": 3, "run": 2, "approve": 2, "reject": 2, "rollback": 3, "pin": 1, "resume": 2, "clear": 1}


class Day:
    def __init__(self, desk, up, overture, swiss):
        self.desk, self.up, self.overture, self.swiss = desk, up, overture, swiss
        self.runs, self.decisions, first = Runs(desk, overture), {}, Value(0)
        feed = Model({"feed": first, "names": first}, keeps=5)
        self.models = {
            FEED: feed,
            "timetable_t": Model({}, is_checked=False, upstream=feed),
            "match_m": Model({}, upstream=feed),
            "stops": Model({"ch/osm": first}),
            "places": Model({"release": first}),
        }
        desk.push("osm", operated.map_of_the_feed())
        for role in ("atlas", "gtfs", "border"):
            desk.push(f"ch/{role}", swiss[role])
        for name, model in self.models.items():
            for role in model.latest:
                self.send(role, first)
            model.kept = [dict(model.newest)]
            self.runs.run(name)
        self.swiss_nodes = self.value("SELECT count(*) FROM stops.osm_nodes")

    def value(self, query):
        return self.desk.query(query)[0][0]

    def send(self, role, value):
        if role == "release":
            operated.publish_places(self.overture, value)
        elif role == "ch/osm":
            self.desk.push(role, operated.swiss_map(self.swiss["osm"], value))
        else:
            self.desk.push(role, {"feed": operated.feed_of, "names": operated.names_of}[role](value))

    def can(self, name, action):
        model = self.models[name]
        needs = {"good": model.latest, "bad": model.latest, "approve": model.held, "reject": model.held}
        return needs.get(action, model.ways_back if action in ("rollback", "pin") else True)

    def do(self, name, action, random):
        model, feed_before = self.models[name], self.models[FEED].served
        if action in ("good", "bad"):
            role = next(iter(model.latest)) if action == "bad" else random.choice(list(model.latest))
            model.latest[role] = Value(model.latest[role].number + 1, action == "bad")
            self.send(role, model.latest[role])
        if action in ("good", "bad", "run"):
            self.run(name)
        elif action == "clear":
            self.runs.clear(name)
            model.clean_up()
        else:
            self.decide(name, action)
        for follower in FOLLOWERS if self.models[FEED].served != feed_before else ():
            if action in ("rollback", "pin"):
                self.go_along(follower)
            elif random.random() < 0.7:
                self.run(follower)
            else:
                self.models[follower].has_news = True

    def run(self, name):
        self.runs.run(name)
        self.models[name].run()

    def decide(self, name, action):
        model, told = self.models[name], self.status()[name]
        seen = told["held_generation" if action in ("approve", "reject") else "generation"]
        path = f"api/{name}/{'rollback' if action == 'pin' else action}"
        params = {"generation": seen, "pin": action == "pin", "note": f"<b>{action}"}
        said = self.up.http("POST", path, "admin", params=params).raise_for_status().json()["detail"]
        if action != "resume":
            assert self.up.http("POST", path, "admin", params=params).status_code == 409, "a second click"
        if action in ("rollback", "pin"):
            assert ("is discarded" in said) == bool(model.held)
            model.roll_back(action == "pin")
        else:
            getattr(model, action)()
        if "already" not in said:
            self.decisions[name] = params["note"]

    def go_along(self, name):
        model = self.models[name]
        model.go_along()
        if model.is_withdrawn(model.served):
            # It keeps nothing from before. The host, or the command, now starts the run that is due.
            assert "which was rolled back" in self.status()[name]["reasons_by_state"]["stale"][0]
            assert self.desk.query("SELECT FROM waypost.arrivals WHERE pipeline = %s", f"dataset:{name}")
            self.run(name)
        assert not model.is_withdrawn(model.served)

    def status(self):
        return self.up.http("GET", "api/status", "viewer").json()["datasets"]

    def page(self, path):
        return self.up.http("GET", path, "admin").raise_for_status().text

    def check_sql(self):
        served = {name: model.served for name, model in self.models.items()}
        feed, names = served[FEED].values()
        assert operated.in_feed(self.desk.files("p")) == (stop_count(feed), f"Name {names.number}")
        for name, column in zip(FOLLOWERS, ("stop_name", "name"), strict=True):
            feed, names = served[name]["gtfs"]
            query = f"SELECT count(*), min({column}) FILTER (WHERE stop_id = '0') FROM {name}.stops"
            assert self.desk.query(query) == [(stop_count(feed), f"Name {names.number}")], name
        assert self.value("SELECT count(*) FROM stops.osm_nodes") == self.swiss_nodes + served["stops"]["ch/osm"].number
        release = served["places"]["release"]
        assert self.desk.query("SELECT DISTINCT release, name IS NULL, count(*) OVER () FROM places.current") == [
            (release_name(release.number + 1), release.is_bad, 200 + release.number)
        ]

    def check_status(self):
        for name, told in (status := self.status()).items():
            model = self.models[name]
            assert (told["state"] == "held", "pinned" in told["reasons_by_state"]) == (
                bool(model.held),
                model.is_pinned,
            )
            assert told["state"] != "fresh" or model.has_news or model.served == model.newest, name
            assert len(told["ways_back"]) >= len(model.ways_back), name
        return status

    def check_reports(self):
        stats = self.up.http("GET", "stats.json", "viewer").json()
        figures = {
            "Stops in the feed": (stats["match_m"]["stops"], "match_m.stops"),
            "OSM nodes": (stats["summary"]["osm_nodes"], "stops.osm_nodes"),
            "Places": (stats["places"]["row_count"], "places.current"),
        }
        pdf = PdfReader(io.BytesIO(self.up.http("GET", "stats_summary.pdf", "viewer").content))
        text = " ".join(" ".join(page.extract_text() for page in pdf.pages).split())
        for label, (figure, view) in figures.items():
            assert figure == self.value(f"SELECT count(*) FROM {view}")
            assert f"{figure:,} {label}" in text
        for name, model in self.models.items():
            assert (f"{name}: A new result is held and not served" in text) == bool(model.held)

    def check_page(self, name, told):
        model, page = self.models[name], self.page(self.desk.registry.config.datasets[name].page)
        assert re.search(rf"<h1>.*>{told['state'].replace('_', ' ')}</span>\s*</h1>", page, re.S)
        assert (">Approve<" in page, ">Reject<" in page) == (bool(model.held), bool(model.held))
        assert re.findall(r'id="generation-(\d+)"(?:(?!<tr).)*>served<', page, re.S) in ([str(told["generation"])], [])
        assert name not in self.decisions or html.escape(self.decisions[name]) in page
        if name == "stops" and (ends := re.findall(r'aria-label="OSM stops, from \S+ to ([\d,]+)"', page)):
            assert ends == [f"{self.value('SELECT count(*) FROM stops.osm_stops'):,}"]


@contextmanager
def deployment(waypost, swiss):
    overture = Overture(waypost.folder / "mirror", 300)
    (waypost.folder / "waypost.toml").write_text(operated.CONFIG.format(mirror=overture.mirror))
    config = kinds.config_file(waypost.folder / "waypost.toml").load()
    with serving_pages(waypost) as up:
        database = PrivatePostgres(waypost.home).database("waypost")
        with database.connect() as connection, registry_on(connection, waypost.home, config, check_input) as registry:
            yield Day(Desk(registry, connection, database), up, overture, swiss)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 6))])
def test_sql_status_pages_and_reports_agree_with_the_model_and_nothing_withdrawn_is_served(
    waypost, sample_bodies, seed
):
    random, steps = Random(seed), []
    with deployment(waypost, sample_bodies) as day:
        while len(steps) < 80 or {action for _, action in steps} != ACTIONS.keys():
            (name,) = random.choices(list(day.models), [6, 1, 2, 2, 2])
            possible = {action: weight for action, weight in ACTIONS.items() if day.can(name, action)}
            (action,) = random.choices(list(possible), list(possible.values()))
            steps.append((name, action))
            print(len(steps), name, action)
            day.do(name, action, random)
            day.check_sql()
            status = day.check_status()
            day.check_reports()
            for shown in (name, *(FOLLOWERS if name == FEED and action in ("rollback", "pin") else ())):
                day.check_page(shown, status[shown])
