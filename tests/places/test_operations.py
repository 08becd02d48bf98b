import shutil
import threading
from collections import namedtuple
from datetime import timedelta

import psycopg
import pytest

from support.places import WORLD_BOX
from waypost.errors import RefusedError
from waypost.lifecycle import runs
from waypost.overture.releases import release_day
from waypost.samples.overture_world import QUIET_MONTH, REALISTIC_MONTH, Churn


@pytest.mark.parametrize("churn", [QUIET_MONTH, REALISTIC_MONTH])
def test_after_a_rollback_only_naming_the_release_applies_it_again(loaded, overture, churn):
    first, second = overture.latest, overture.next_month(churn)
    loaded.run()
    loaded.rollback()
    loaded.assert_serves(first)
    assert [loaded.run(), loaded.run(release_day(second))] == ["rolled_back"] * 2
    assert loaded.run(release=second) == "delta"
    loaded.assert_serves(second)
    assert loaded.run() == "unchanged"
    loaded.rollback()
    overture.next_month(churn)
    assert loaded.run() == "missing_predecessor"
    loaded.assert_serves()
    loaded.rollback()
    loaded.assert_serves(first)


def test_a_backfill_takes_each_days_newest_release_and_never_goes_back(job, overture):
    releases = [overture.latest, overture.next_month(), overture.next_month()]
    days = [release_day(release) for release in releases]
    with pytest.raises(RefusedError, match="have expired"):
        job.run(days[0] - timedelta(days=1))
    assert job.run(days[1] - timedelta(days=1)) == "no_predecessor"
    assert job.run(days[1]) == "delta"
    assert [job.run(days[0]), job.run(days[0] - timedelta(days=9))] == ["older_than_current"] * 2
    assert job.run(release=releases[0], force_snapshot=True) == "older_than_current"
    job.assert_serves(releases[1])


def test_a_plan_that_another_replaced_can_write_nothing_and_what_it_wrote_is_undone(loaded, overture):
    first = overture.latest
    second = overture.next_month(QUIET_MONTH)
    abandoned = loaded.plan()
    loaded.load(abandoned)
    abandoned.reconcile()
    patch = second.replace(".0", ".1")
    overture.mirror.publish(patch, overture.world.a_month_after(overture.mirror.releases[first], QUIET_MONTH), first)
    newer = loaded.plan()
    for step in (lambda: abandoned.load_partition(0), abandoned.finish_tables, abandoned.publish):
        with pytest.raises(RefusedError, match="changed after this run planned"):
            step()
    loaded.finish(newer)
    assert loaded.contract.mode == "delta"
    loaded.assert_serves(patch)


def test_clean_up_keeps_checkpoints_and_the_next_run_does_not_redo_them(loaded, overture):
    overture.next_month()
    failed = loaded.plan()
    receipt, pending = failed.load_partition(0), failed.pending_partitions()
    loaded.clean_up()
    resumed = loaded.plan()
    assert (resumed.generation_id, resumed.pending_partitions()) == (failed.generation_id, pending)
    assert resumed.load_partition(0) == receipt
    loaded.finish(resumed)
    loaded.finish(failed)
    assert loaded.contract.mode == "delta"
    loaded.assert_serves()


def test_clean_up_drops_staging_that_cannot_be_resumed(job):
    job.plan().load_partition(0)
    job.settings["area"] = WORLD_BOX
    job.plan()
    job.clean_up()
    assert job.value(
        "SELECT array_agg(tablename::text ORDER BY tablename) FROM pg_tables WHERE tablename ~ '_g[0-9]'"
    ) == ["features_g2"]


@pytest.mark.long
def test_storage_stays_flat_over_twelve_releases(loaded, overture):
    steady = Churn(added=0.03, removed=0.03, renamed=0.06, moved=0.08, readdressed=0.5, restamped=True)
    size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'places_store'"
    sizes, files = [], []
    for _ in range(12):
        overture.next_month(steady)
        assert loaded.run() == "delta"
        sizes.append(int(loaded.value(size)))
        files.append(len(list((loaded.home.artifacts / "places").iterdir())))
    assert sizes[-1] < 1.1 * sizes[3]
    assert files[-1] <= files[1] + 2
    assert loaded.value("SELECT count(*) FROM places.releases WHERE state = 'published'") == 2
    loaded.assert_serves()


@pytest.mark.parametrize(("keep", "rollbacks"), [(1, 0), (3, 2)])
def test_keep_releases_sets_how_far_back_one_can_roll(loaded, overture, keep, rollbacks):
    loaded.settings["keep_releases"] = keep
    releases = [overture.next_month(QUIET_MONTH) for _ in range(3)]
    for release in releases:
        loaded.run(release=release)
    for _ in range(rollbacks):
        loaded.rollback()
    loaded.assert_serves(releases[-1 - rollbacks])
    with pytest.raises(RefusedError, match="no kept predecessor"):
        loaded.rollback()


def test_preflight_refuses_with_the_bytes_needed_and_available(job, monkeypatch):
    usage = namedtuple("usage", "free")
    job.settings["reserve_bytes"] = 0
    for free, what in ((1000, "work space"), (1_000_000, "space for the database")):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: usage(free))
        with pytest.raises(
            RefusedError, match=rf"Not enough {what}.*: [\d,]+ bytes are needed.* {free:,} are available"
        ):
            job.run()
    monkeypatch.undo()
    job.settings["database_bytes"] = 1000
    with pytest.raises(RefusedError, match="by database_bytes"):
        job.run()
    assert job.value("SELECT count(*) FROM waypost.generations") == 0


def test_a_lease_is_held_for_as_long_as_its_run_is_running(connection):
    running = {"a"}
    assert [runs.claim_turn(connection, "x", run, running.__contains__) for run in "aba"] == ["a", "a", "a"]
    running.clear()
    assert runs.claim_turn(connection, "x", "b", running.__contains__) == "b"


@pytest.mark.long
def test_a_reader_never_sees_two_releases(loaded, overture):
    query = "SELECT min(release), max(release), count(*), sum(version), sum(length(name)) FROM places.current"
    first = overture.latest
    releases = [first, *(overture.next_month(churn) for churn in (QUIET_MONTH, REALISTIC_MONTH, Churn(renamed=0.9)))]
    seen, failures, done = set(), [], threading.Event()

    def read(prepare, statements_per_transaction, level):
        try:
            with psycopg.connect(loaded.database.conninfo) as reader:
                reader.isolation_level = level
                while not done.is_set():
                    for _ in range(statements_per_transaction):
                        seen.add(reader.execute(query, prepare=prepare).fetchone())
                        if done.wait(0.02):
                            break
                    reader.commit()
        except psycopg.Error as error:
            failures.append(error)

    committed, repeatable = psycopg.IsolationLevel.READ_COMMITTED, psycopg.IsolationLevel.REPEATABLE_READ
    styles = [(False, 1, committed), (True, 10**6, committed), (True, 30, repeatable)]
    readers = [threading.Thread(target=read, args=style) for style in styles]
    for reader in readers:
        reader.start()
    try:
        loaded.run(release=releases[1])
        loaded.rollback()
        for release in releases[1:]:
            loaded.run(release=release)
        done.wait(0.3)
    finally:
        done.set()
        for reader in readers:
            reader.join()

    def totals(release):
        rows = loaded.expected(release).values()
        return release, release, len(rows), sum(row["version"] for row in rows), sum(len(row["name"]) for row in rows)

    assert failures == []
    assert seen == set(map(totals, releases))


def test_overtures_worst_real_month_is_published_unasked(loaded, overture):
    # May 2025.
    overture.next_month(Churn(added=0.1, removed=0.165, moved=0.27, restamped=True))
    loaded.run()
    loaded.assert_serves()
