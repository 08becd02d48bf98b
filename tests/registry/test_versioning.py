import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.feeds import FEED, edited, zipped
from support.http import Answer
from waypost.errors import BadInputError, BusyError, RefusedError, TooLargeError
from waypost.registry import catalog, inspection, versioning
from waypost.registry.context import registry_on
from waypost.registry.fetching import fetch_asset

A, B = zipped(FEED), zipped(edited(FEED, "stops.txt", "Mill", "Farm"))
A_AGAIN = zipped(FEED, zipfile.ZIP_STORED)


@pytest.mark.parametrize(("versioning", "new"), [("content", "+-+++"), ("gtfs", "+--++"), ("timestamp", "+++++")])
def test_what_counts_as_a_version(desk, versioning, new):
    desk.configure(f"[assets.a]\nversioning = '{versioning}'\n[assets.b]\nversioning = '{versioning}'")
    assert "".join("-+"[desk.push("a", body)["new"]] for body in (A, A, A_AGAIN, B, A)) == new
    assert desk.push("b", A)["new"]


def test_each_asset_counts_its_versions_without_a_gap_or_a_duplicate(desk, database, monkeypatch):
    def push(nth):
        with (
            database.connect() as own,
            registry_on(own, desk.registry.home, desk.registry.config, desk.registry.check) as registry,
        ):
            answer = versioning.push(registry, "ab"[nth % 2], [b"%d" % nth])
        return answer["asset"], answer["version"]

    desk.configure("[assets.a]\n[assets.b]")
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(push, range(24))) == [(key, number) for key in "ab" for number in range(1, 13)]
    with pytest.raises(BadInputError):
        desk.push("a", "")
    with monkeypatch.context() as patched:
        patched.delattr(catalog, "record_fetch")
        with pytest.raises(AttributeError):
            desk.push("a", "rolled back")
    assert desk.push("a", "next")["version"] == 13


def test_known_bytes_are_not_parsed_again_and_a_change_of_versioning_makes_no_version(desk, monkeypatch):
    desk.configure("[assets.a]")
    desk.push("a", A)
    desk.configure("[assets.a]\nversioning = 'gtfs'")
    assert [desk.push("a", body)["new"] for body in (A_AGAIN, B)] == [False, True]
    monkeypatch.delattr(inspection, "fingerprint_feed")
    assert [desk.push("a", body)["new"] for body in (B, A_AGAIN, A)] == [False, True, False]


def test_an_equal_feed_replaces_a_damaged_copy(desk):
    desk.configure("[assets.a]\nversioning = 'gtfs'")
    desk.registry.blobs.path(desk.push("a", A)["digest"]).write_bytes(b"?")
    desk.push("a", A_AGAIN)
    assert desk.latest("a") == A_AGAIN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FEED | {"trips.txt": None}, "lacks trips.txt"),
        (FEED | {"stop_times.txt": "trip_id,stop_sequence\n"}, "lacks stop_times.txt"),
        (edited(FEED, "stops.txt", "Mill", '"Mill'), "never closed"),
        (edited(FEED, "trips.txt", "trip_id", "number"), "lacks the column trip_id"),
        (A[:-30], "cut-off"),
        (b"<!DOCTYPE html>", "HTML page"),
    ],
)
def test_a_feed_that_its_pipeline_could_not_use_is_refused(desk, content, cause):
    desk.configure("[assets.a]\n[pipelines.p]\nkind = 'schedule'\nslots.schedule = 'a'")
    with pytest.raises(BadInputError, match=cause):
        desk.push("a", content)
    assert desk.query("TABLE waypost.asset_versions") == desk.query("TABLE waypost.arrivals") == []
    assert list(desk.registry.scratch.glob("[!.]*")) == []


def test_pushes_are_limited_in_size_and_rate_and_to_declared_inputs(desk, monkeypatch):
    desk.configure("[assets.a]\nmax_bytes = 10\n[assets.f]\n[pipelines.p]\nkind = 'schedule'\nslots.schedule = 'f'")
    with pytest.raises(TooLargeError):
        versioning.push(desk.registry, "a", iter(lambda: b"endless", None))
    for key, cause in (("b", "There is no asset b"), ("out/p", "written by the pipeline p")):
        with pytest.raises(RefusedError, match=cause):
            desk.push(key, "x")
    monkeypatch.setattr(versioning, "MAX_PUSHES_A_MINUTE", 2)
    desk.push("a", "x")
    with pytest.raises(BusyError, match="at most 2 pushes"):
        desk.push("a", "y")


def test_a_slow_download_does_not_land_after_a_later_one(desk, server, database):
    arrived, release = threading.Event(), threading.Event()
    server.routes["/f"] = lambda _: arrived.set() or (release.wait(30) and Answer(200, b"old"))
    desk.configure(f"[assets.a]\nurl = '{server.url}/f'")
    with (
        database.connect() as other,
        registry_on(other, desk.registry.home, desk.registry.config, desk.registry.check) as registry,
    ):
        slow = threading.Thread(target=fetch_asset, args=(registry, "a"))
        slow.start()
        assert arrived.wait(30)
        desk.push("a", "new")
        release.set()
        slow.join()
    assert (desk.latest("a"), catalog.count_versions(desk.connection)) == (b"new", {"a": 1})
