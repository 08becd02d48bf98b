"""A bad day on the command line, with no host running."""

import json

import pytest

from support.feeds import zipped
from support.model import Value
from support.operated import feed_of

pytestmark = pytest.mark.long

CONFIG = """
assets.feed = {}
pipelines.p = { kind = "schedule", slots.schedule = "feed", validator_memory_gb = 0 }
"""


def test_holding_rejecting_rolling_back_and_dropping(waypost):
    def send(value, code=0):
        waypost.push("feed", zipped(feed_of(value)))
        return waypost.run("feed_p", code)

    (waypost.folder / "waypost.toml").write_text(f'{CONFIG}timetables.t.gtfs = "out/p"')
    send(Value(0))
    send(Value(1))
    waypost.run("timetable_t")
    ended = send(Value(2, is_bad=True), code=1)
    assert ("is held, and not served" in ended.splitlines()[-1], "failed" in ended.lower()) == (True, False)

    first, second, *rest = waypost("status").splitlines()
    assert (first.startswith("feed_p: held"), second.startswith("timetable_t: stale"), len(rest)) == (True, True, 2)
    assert "Stops 151 12" in " ".join(waypost("status", "feed_p").split())
    assert "No dataset or asset nothing" in waypost("status", "nothing", code=1)
    assert "for its version 3 of feed" in waypost("reject", "feed_p", "--note", "cut off", "--author", "ada")
    assert json.loads(waypost("status", "feed_p", "--json"))["last_run"]["state"] == "rejected"
    assert "ada: Rejected generation" in waypost("status", "feed_p")

    assert "Running timetable_t, since no host is running" in waypost("rollback", "feed_p")
    assert waypost.query("SELECT count(*) FROM timetable_t.stops") == "150"
    assert "run `waypost run feed_p`" in waypost("resume", "feed_p")
    assert waypost.dataset("feed_p")["state"] == "stale"

    (waypost.folder / "waypost.toml").write_text(f"{CONFIG}nonsense")
    waypost("drop", "timetable_t", "--yes", code=1)
    (waypost.folder / "waypost.toml").write_text(CONFIG)
    assert "`waypost drop timetable_t`" in waypost("status")
    assert "add --yes" in waypost("drop", "timetable_t", code=1)
    assert "Dropped timetable_t" in waypost("drop", "timetable_t", "--yes")
