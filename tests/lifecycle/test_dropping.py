"""What has left the configuration is listed, and dropped only when nothing of a user's goes with it."""

import pytest

from support import operated
from support.config import Config
from support.feeds import realtime
from support.model import Value
from support.overture import OvertureJob
from support.places import Overture, PlacesJob
from support.runs import Run
from waypost.errors import RefusedError
from waypost.lifecycle import leftovers, retention
from waypost.lifecycle.actions import Actor
from waypost.lifecycle.status import read_status

ASSETS = "assets = { feed = {}, osm = {}, live = {} }\n"
CONFIG = f"""{ASSETS}
pipelines.p = {{ kind = "schedule", slots.schedule = "feed", validator_memory_gb = 0 }}
pipelines.r = {{ kind = "realtime", slots.trip_updates = "live" }}
timetables.t.gtfs = "out/p"
matching.m = {{ gtfs = "feed", osm = "osm" }}
"""
THEIRS = (
    ("VIEW public.mine", "AS SELECT * FROM timetable_t.stops"),
    ("MATERIALIZED VIEW public.mine", "AS SELECT * FROM timetable_t.departures('0', now(), now())"),
    ("VIEW timetable_t.mine", "AS SELECT * FROM timetable_t.stops"),
    ("TABLE timetable_t.mine", "(note text)"),
    ("TABLE public.mine", "(kept timetable_t.departure)"),
    ("FUNCTION timetable_t.mine", "() RETURNS integer RETURN 1"),
)


def drop(desk, name, is_sure=True):
    return leftovers.drop(desk.connection, desk.registry.home, desk.registry.config, name, Actor("ada"), is_sure)


def removed(desk):
    return list(read_status(desk.connection, desk.registry.config)["removed"])


def load_feeds(desk):
    desk.configure(CONFIG)
    desk.push("feed", operated.feed_of(Value(0)))
    desk.push("osm", operated.map_of_the_feed())
    desk.push("live", realtime())
    desk.run("r")
    for name in ("feed_p", "timetable_t", "match_m"):
        Run(desk.registry.config.datasets[name], desk.database, desk.connection, desk.registry.home).finish()


def test_feeds_and_their_followers_leave_nothing_and_can_come_back(desk):
    load_feeds(desk)
    with pytest.raises(RefusedError, match="still configured"):
        drop(desk, "timetable_t")
    assert removed(desk) == []
    desk.configure("housekeeping.blob_grace_days = 0")
    assert removed(desk) == ["feed_p", "feed_r", "match_m", "timetable_t", "feed", "live", "osm"]

    with pytest.raises(RefusedError, match=r"schemas timetable_t and timetable_t_store.*add --yes"):
        drop(desk, "timetable_t", is_sure=False)
    with pytest.raises(RefusedError, match="timetable_t keeps a generation"):
        drop(desk, "feed_p")
    for what, definition in THEIRS:
        desk.connection.execute(f"CREATE {what} {definition}")
        with pytest.raises(RefusedError, match=rf"would go with it: \w[\w ]+ {what.split()[-1]}[^,]*$"):
            drop(desk, "timetable_t")
        desk.connection.execute(f"DROP {what}")
    for name in ("timetable_t", "match_m", "feed_p", "feed_r", "feed", "live", "osm"):
        drop(desk, name)

    retention.prune_blobs(desk.connection, desk.registry.home, desk.registry.config)
    home = desk.registry.home
    assert desk.query("SELECT nspname FROM pg_namespace WHERE nspname ~ '^(timetable|match)_'") == removed(desk) == []
    assert [*home.artifacts.glob("*/*"), *home.root.glob("blobs/??/*")] == []
    assert "match_m" not in (home.data / "stats.json").read_text()
    load_feeds(desk)
    assert desk.query("SELECT count(*) FROM timetable_t.stops") == [(150,)]


def test_places_and_other_types_too(desk, tmp_path):
    given = desk.database, desk.connection, desk.registry.home, Overture(tmp_path / "mirror", 100)
    jobs = PlacesJob(*given, search=True), OvertureJob(*given)
    for job in jobs:
        job.run()
    assert (desk.registry.config, removed(desk)) == (Config(), ["overture_mine", "places"])
    for job in jobs:
        drop(desk, job.name)
        assert job.value(f"SELECT to_regnamespace('{job.name}')") is None
    assert jobs[0].run() == "no_predecessor"
