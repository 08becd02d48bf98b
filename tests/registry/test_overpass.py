"""A stand-in that blocks whoever comes back too soon or asks twice at once, as overpass-api.de says that it does."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.http import Answer
from waypost.errors import BadInputError, BusyError
from waypost.registry import overpass

DATA = Answer(200, b'<osm version="0.6"><node id="1"><tag k="note" v="runtime error &lt;html"/></node></osm>')
BUSY = {
    "429": Answer(429),
    "504": Answer(504),
    "remark": Answer(200, b"<osm>" + b"<node/>" * 5000 + b"<remark> runtime error: Query timed out </remark></osm>"),
    "JSON remark": Answer(200, b'{"elements": [], "remark": "runtime error: Query run out of memory"}'),
    "page": Answer(200, b'<?xml version="1.0"?><html><p><strong>Error</strong>: runtime error: too busy </p></html>'),
    "proxy's page": Answer(200, b"<!DOCTYPE html><HTML>Maintenance</HTML>"),
}


def strict(server, answers, pause):
    answers, free_at = list(answers), [0.0]

    def route(_):
        if time.monotonic() < free_at[0]:
            return Answer(403)
        free_at[0] = float("inf")
        time.sleep(0.1)
        answer = answers.pop(0) if answers else DATA
        free_at[0] = time.monotonic() + pause * (answer is not DATA)
        return answer

    server.routes["/interpreter"] = route
    return f"{server.url}/interpreter"


@pytest.fixture
def pause(monkeypatch):
    """Above the first wait of an ordinary retry."""
    monkeypatch.setattr(overpass, "PAUSE_SECONDS", 1.2)
    return 1.2


@pytest.mark.parametrize("busy", BUSY.values(), ids=BUSY)
def test_a_busy_server_is_asked_again_after_the_pause(fetch, server, pause, busy):
    assert fetch(strict(server, [busy], pause), overpass_query="out;", attempts=2).outcome == "new"
    assert len(server.requests) == 2


def test_the_pause_outlasts_the_fetch_and_holds_for_other_queries_which_take_turns(fetch, server, pause):
    url = strict(server, [BUSY["page"]], pause)
    with pytest.raises(BusyError, match="is busy: runtime error: too busy"):
        fetch(url, overpass_query="out;")
    with ThreadPoolExecutor(3) as pool:
        assert {one.outcome for one in pool.map(lambda key: fetch(url, key, overpass_query=f"{key};"), "abc")} == {
            "new"
        }


def test_a_wrong_query_is_not_sent_again(fetch, server):
    with pytest.raises(BadInputError, match="answered 400"):
        fetch(server.answer("/interpreter", Answer(400, b"<html>parse error</html>")), overpass_query="x", attempts=4)
    assert len(server.requests) == 1


@pytest.mark.long
def test_the_pause_is_thirty_seconds(fetch, server):
    assert fetch(strict(server, [BUSY["429"]], 30), overpass_query="out;", attempts=2).outcome == "new"
