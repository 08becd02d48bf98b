"""With object storage, each step below runs on a machine that has never seen any other."""

import itertools
import json
import os
from dataclasses import replace
from datetime import date

import pytest

from support.config import Config
from support.feeds import Desk
from support.http import Answer
from support.job import STAGES, Job
from support.lake import DAY, LAKE, leaves, message, update
from support.linked import LinkedJob
from support.object_storage import STORAGE, object_storage
from support.places import QUIET_MONTH, Overture
from support.timetable import refresh
from waypost.errors import RefusedError, UnreachableError
from waypost.lifecycle import refreshing, retention
from waypost.lifecycle.datasets import check_input
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.statistics.export import read_stats
from waypost.paths import Home
from waypost.registry.context import registry_on
from waypost.samples.network import Size, invent_network
from waypost.samples.stops import write_sources
from waypost.store.blobs import Blobs
from waypost.store.bucket import bucket_of
from waypost.store.digests import spool
from waypost.store.ownership import open_store


@pytest.fixture
def machine(tmp_path, monkeypatch):
    numbers = itertools.count()
    with object_storage() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield lambda: Home(tmp_path / f"machine{next(numbers)}", STORAGE)


def keep(home, content):
    payload = spool([content], home.work / "spooled")
    Blobs(home).keep(payload)
    return payload.digest


def test_an_archive_needs_no_shared_disk(machine, database, connection):
    def on_another():
        return registry_on(connection, machine(), config, check_input)

    sections = {"timetables": {"t": {"gtfs": "feed", "realtime": ["rt"]}}, "archives": {"a": {"timetable": "t"}}}
    config = Config.model_validate({"assets": {"feed": {}, "rt": {}}} | sections)
    with on_another() as registry:
        desk = Desk(registry, connection, database)
        desk.push("feed", LAKE), refresh(desk, database)
        desk.push("rt", message("08:11:30", update("T1", leaves("B", "08:12")))), desk.push("rt", message("08:12:30"))
    with on_another() as registry:
        assert config.datasets["archive_a"].record(registry, connection) == 2
    with on_another() as registry:
        config.datasets["archive_a"].derive(registry, connection, date.fromisoformat(DAY))
    assert desk.query("SELECT stop_id, delay FROM archive_a.stop_visits") == [("B", 120)]


def test_a_run_that_cannot_reach_the_storage_says_so_in_the_status(waypost):
    (waypost.folder / "waypost.toml").write_text('assets.feed.url = "feed.zip"\ntimetables.t.gtfs = "feed"')
    with object_storage() as environment:
        waypost.run("timetable_t", 1, environment | {"WAYPOST_STORAGE": "s3://no-such-bucket/state"})
    assert "The object storage" in waypost.dataset("timetable_t")["last_run"]["error"]


def test_stops_need_no_shared_disk(machine, database, connection, server, tmp_path):
    write_sources(invent_network(Size(60, 6, 4, 10), seed=1), tmp_path)
    job = Job(database, connection, machine(), server, tmp_path)
    generation = job.plan()
    for stage in STAGES:
        stage(Draft(database, job.connection, machine(), generation))
    refreshing.build_and_publish(job.dataset, Draft(database, job.connection, machine(), generation))
    job.dataset.export(connection, machine())
    assert read_stats(machine())["summary"]["atlas_platforms"] == job.value("SELECT count(*) FROM stops.atlas_stops")

    job.home, bucket = machine(), bucket_of(job.home)
    server.requests.clear()
    assert job.run() == ("atlas_cached", "unchanged")
    assert (server.bytes_sent("/gtfs"), list(job.home.blobs.iterdir())) == (0, [])

    first = set(bucket.written_at("artifacts/stops"))
    for line in (b"\n", b"\n\n"):
        job.serve("osm", job.bodies["osm"] + line)
        job.run()
    retention.retire(connection, machine(), job.dataset)
    assert {name.split("-")[0] for name in first - set(bucket.written_at("artifacts/stops"))} == {
        "osm",
        "matches",
        "lines",
        "statistics",
    }

    (tmp_path / "damaged").write_text("PK")
    bucket.upload(f"artifacts/stops/{job.record.artifacts['gtfs']}", tmp_path / "damaged")
    job.home = machine()
    assert job.run() == ("complete", "artifacts_missing")
    assert json.loads(bucket.read("data/data_meta.json"))["reason"] == "artifacts_missing"


def test_a_places_delta_needs_no_shared_disk(machine, database, connection, tmp_path):
    job = LinkedJob(database, connection, machine(), Overture(tmp_path / "mirror", 600))
    job.run()
    job.overture.next_month(QUIET_MONTH)
    job.home = machine()
    refresh = job.plan()

    def elsewhere():
        return replace(refresh, home=machine())

    for number in refresh.pending_partitions():
        elsewhere().load_partition(number)
    elsewhere().finish_tables()
    assert elsewhere().reconcile() == []
    for number in elsewhere().plan_derived():
        elsewhere().derive(number)
    elsewhere().finish_derived()
    elsewhere().publish()
    assert job.contract.mode == "delta"
    assert job.contract.derived.counts["links"].kept > 10 * job.contract.derived.counts["links"].recomputed
    job.assert_serves()


def test_a_damaged_blob_is_dropped_and_an_unnamed_one_pruned(machine, connection, tmp_path):
    open_store(connection, machine())
    good, bad = keep(machine(), b"good"), keep(machine(), b"bad")
    blobs = Blobs(machine())
    (tmp_path / "other").write_text("other")
    bucket_of(blobs.home).upload(f"blobs/{bad[:2]}/{bad}", tmp_path / "other")
    assert blobs.read(good, "a") == b"good"
    with pytest.raises(RefusedError, match="missing or damaged"):
        blobs.read(bad, "b")
    assert (blobs.is_intact(good), blobs.is_intact(bad)) == (True, False)
    assert retention.prune_blobs(connection, machine(), Config(housekeeping={"blob_grace_days": 0})) == 1
    assert not blobs.is_intact(good)


def test_a_bucket_refuses_another_database(machine, connection, postgres):
    open_store(connection, machine())
    keep(machine(), b"mine")
    with postgres.ensure_database("stranger").connect() as other, pytest.raises(RefusedError, match=STORAGE):
        open_store(other, machine())


def test_unused_copies_go_but_never_blobs_from_before_the_storage_was_set(machine):
    home = machine()
    local = Blobs(replace(home, storage=None))
    only_here, copied = local.path(keep(local.home, b"mine")), keep(home, b"shared")
    for path in (only_here, Blobs(home).path(copied), home.locks / "swept"):
        os.utime(path, (0, 0))
    keep(home, b"new")
    assert (only_here.exists(), Blobs(home).path(copied).exists()) == (True, False)
    assert Blobs(home).read(copied, "it") == b"shared"


def test_a_missing_bucket_is_named_without_its_keys(machine):
    with pytest.raises(UnreachableError, match="WAYPOST_STORAGE") as failure:
        keep(replace(machine(), storage="s3://nothing"), b"a")
    assert "s3cret" not in str(failure.value)


def test_deleting_needs_no_bulk_request_which_gcs_and_oss_lack(server, tmp_path, monkeypatch):
    server.otherwise = lambda request: Answer(204 if request.method == "DELETE" else 400)
    for name, value in {"ENDPOINT_URL": server.url, "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    bucket_of(Home(tmp_path, STORAGE)).delete("blobs/ab")
    assert [(request.method, request.path) for request in server.requests] == [("DELETE", "/waypost/state/blobs/ab")]
