"""Rejecting, rolling back with followers, and what an operator is told of each."""

import pytest

from support import operated
from support.feeds import FEED, edited, zipped
from support.model import Value
from support.operated import feed_of, names_of
from support.runs import Run
from waypost.errors import BadInputError, HeldError, RefusedError
from waypost.feeds.trial import try_pipeline
from waypost.lifecycle import going_back, leaving, runs
from waypost.lifecycle.choices import choices_of
from waypost.lifecycle.status import read_status
from waypost.lifecycle.survey import Survey

CONFIG = """
assets = { feed = {}, names = {} }
pipelines.p = { kind = "schedule", slots = { schedule = "feed", stop_names = "names" }, validator_memory_gb = 0 }
pipelines.q = { kind = "schedule", slots.schedule = "out/p", validator_memory_gb = 0 }
timetables.t.gtfs = "out/q"
"""
CHAIN = ("feed_p", "feed_q", "timetable_t")


@pytest.fixture
def desk(desk):
    desk.configure(CONFIG)
    desk.push("names", names_of(Value(0)))
    send(desk, Value(0))
    return desk


def run(desk, *names):
    datasets = desk.registry.config.datasets
    return [Run(datasets[name], desk.database, desk.connection, desk.registry.home).finish() for name in names]


def send(desk, value, names=CHAIN):
    desk.push("feed", feed_of(value))
    run(desk, *names)


def states(desk):
    return [told["state"] for told in read_status(desk.connection, desk.registry.config)["datasets"].values()]


def served(desk):
    in_feeds = [operated.in_feed(desk.files(name))[0] for name in "pq"]
    return [*in_feeds, desk.query("SELECT count(*) FROM timetable_t.stops")[0][0]]


def test_a_rollback_reaches_followers_of_followers_and_what_it_withdrew_is_no_way_back(desk):
    send(desk, Value(1))
    desk.rollback("p")
    assert (served(desk), states(desk)) == ([150] * 3, ["rolled_back", "fresh", "fresh"])
    for name in CHAIN[1:]:
        with pytest.raises(RefusedError, match="no kept predecessor"):
            going_back.roll_back(desk.connection, desk.registry.home, desk.registry.config.datasets[name])
    leaving.resume(desk.connection, desk.dataset("p"))
    assert "No host is running" in desk.status("p")["reasons"][0]
    run(desk, *CHAIN)
    assert (served(desk), states(desk)) == ([151] * 3, ["fresh"] * 3)


def test_a_run_that_planned_before_the_rollback_does_not_publish_what_it_withdrew(desk):
    send(desk, Value(1), CHAIN[:2])
    planned = Run(desk.registry.config.datasets["timetable_t"], desk.database, desk.connection, desk.registry.home)
    desk.rollback("p")
    with pytest.raises(RefusedError, match="out/q was rolled back"):
        planned.finish()
    assert served(desk) == [150] * 3


@pytest.mark.parametrize("is_corrected_first", [True, False])
def test_a_rejection_leaves_the_vendors_file_and_lets_the_correction_out(desk, is_corrected_first):
    pushes = [("feed", feed_of(Value(1, is_bad=True))), ("names", names_of(Value(7)))]
    for key, content in pushes[::-1] if is_corrected_first else pushes:
        desk.push(key, content)
    with pytest.raises(HeldError, match="waypost reject feed_p"):
        desk.run("p")
    with pytest.raises(RefusedError, match="Those are: feed, names"):
        leaving.reject(desk.connection, desk.dataset("p"), inputs=["osm"])
    said = leaving.reject(desk.connection, desk.dataset("p"))
    assert "for its version 2 of feed. A run is due, to publish version 2 of names" in said
    assert run(desk, "feed_p", "feed_p") == ["published", "rejected"]
    assert (operated.in_feed(desk.files("p")), desk.status("p")["state"]) == ((150, "Name 7"), "rejected")
    held = runs.recent(desk.connection, "feed_p", 3)[-1]
    assert (held.state, "lost over half" in held.held_because[0]) == ("rejected", True)
    send(desk, Value(2))
    assert (served(desk), states(desk)) == ([152] * 3, ["fresh"] * 3)


def test_a_trial_builds_on_what_the_run_will(desk, tmp_path):
    def tried(key, content):
        (tmp_path / "given").write_bytes(content)
        return try_pipeline(desk.registry, desk.connection, "p", {key: tmp_path / "given"}, tmp_path / "out.zip")

    send(desk, Value(1))
    desk.rollback("p")
    assert tried("feed", zipped(feed_of(Value(1))))["outcome"] == "withheld"
    trial = tried("names", names_of(Value(3)).encode())
    desk.push("names", names_of(Value(3)))
    desk.run("p")
    assert (trial["outcome"], trial["inputs"]["feed"]) == ("published", 1)
    assert (tmp_path / "out.zip").read_bytes() == desk.latest("out/p")
    with pytest.raises(BadInputError, match="no known encoding"):
        try_pipeline(desk.registry, desk.connection, "p", {"names": tmp_path / "given"}, tmp_path / "o", "klingon")


def test_an_approval_says_when_it_pushes_out_the_last_good_generation(desk):
    def held_with(value):
        desk.push("feed", edited(feed_of(Value(0)), "stops.txt", ",47.5,", f",{value},"))
        with pytest.raises(HeldError):
            desk.run("p")
        return choices_of(Survey(desk.connection, desk.registry.config), desk.dataset("p")).loss

    for latitude in (10, 20, 30, 40):
        assert held_with(latitude) is None
        desk.approve("p")
    assert held_with(60).endswith(
        "generation 1, so you can no longer go back to that. It is the last one that passed the check."
    )
    assert [run.state for run in runs.recent(desk.connection, "feed_p", 2)] == ["held", "approved"]


def test_a_failed_merge_names_the_feed(desk):
    for name, old, new, said in (
        ("trips.txt", "R2,extra", "R9,extra", "b/schedule: trips.txt: 1 row has a route_id"),
        ("agency.txt", "Europe/Zurich", "Asia/Tokyo", "a/schedule has Europe/Zurich, b/schedule has Asia/Tokyo"),
    ):
        other = edited(edited(FEED, "agency.txt", "Lake", "Hill"), name, old, new)
        with pytest.raises(BadInputError, match=said):
            desk.merged(FEED, other)
