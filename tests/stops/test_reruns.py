import threading
from datetime import timedelta

import psycopg
import pytest

from waypost import clock
from waypost.errors import RefusedError
from waypost.lifecycle import leaving
from waypost.lifecycle.planning import Request
from waypost.stops import recounting


def rename(job, name):
    """A change that shows in a static and in a dynamic table."""
    for role in ("atlas", "osm"):
        job.serve(role, job.bodies[role].replace(b"Post", name.encode()))


def stored_tables(job):
    return job.value(r"SELECT count(*) FROM pg_tables WHERE schemaname = 'stops_store' AND tablename ~ '_g\d+$'")


def test_every_step_can_run_again_before_and_after_publishing(published):
    digests = published.digests()
    refresh = published.plan(force_full_refresh=True)
    published.stage(refresh)
    published.stage(refresh)
    published.finish(refresh)
    head = published.head
    published.finish(refresh)
    assert (published.head, published.digests()) == (head, digests)


def test_an_overtaken_run_cannot_publish_and_its_staging_goes(published):
    rename(published, "Old")
    overtaken = published.plan()
    published.stage(overtaken)
    rename(published, "New")
    published.run()
    digests = published.digests()
    with pytest.raises(RefusedError, match="changed after this run planned"):
        published.finish(overtaken)
    assert published.digests() == digests
    assert stored_tables(published) == 2 * 25


def test_clearing_an_old_runs_last_tasks_leaves_the_newer_files(published):
    old = published.plan()
    published.finish(old)
    rename(published, "New")
    published.run()
    meta, stats = published.file("data_meta"), published.file("stats")
    published.finish(old)
    assert published.file("data_meta") == meta
    assert published.file("stats")["last_pipeline_data_import_ended_at"] == stats["last_pipeline_data_import_ended_at"]


def test_rollback_restores_tables_and_files_and_the_next_run_is_right(published):
    before, meta = published.digests(), published.file("data_meta")
    rename(published, "New")
    published.run()
    after = published.digests()
    published.rollback()
    assert (published.digests(), published.file("data_meta")) == (before, meta)
    assert published.run() == ("up_to_date", "rolled_back")
    leaving.resume(published.connection, published.dataset)
    assert published.run() == ("complete", "atlas_changed")
    assert published.digests() == after


def test_storage_stays_flat(published):
    sizes = []
    for name in ("A", "B", "C", "D"):
        rename(published, name)
        published.run()
        sizes.append((stored_tables(published), len(list((published.home.artifacts / "stops").iterdir()))))
    assert len(set(sizes)) == 1


def test_a_replay_adds_a_past_days_statistics_and_publishes_nothing(published):
    def replay(days_ago):
        day = clock.today() - timedelta(days=days_ago)
        return recounting.replay(Request(published.connection, published.home, "backfill", {}, day), published.config)

    then = published.file("stats")
    published.connection.execute("UPDATE waypost.fetches SET finished_at = finished_at - interval '3 days'")
    published.serve("osm", published.bodies["osm"].replace(b'"platform"/>', b'"station"/>', 20))
    published.run()
    head, now = published.head, published.file("stats")
    assert now["summary"] != then["summary"]
    published.server.requests.clear()

    assert [replay(5), replay(2), replay(2)] == [False, True, True]
    query = "SELECT day, document FROM waypost.statistics WHERE generation IS NULL"
    ((day, document),) = published.connection.execute(query).fetchall()
    assert (day, document["summary"]) == (clock.today() - timedelta(days=2), then["summary"])
    assert (published.head, published.file("stats"), published.server.requests) == (head, now, [])
    assert published.value("SELECT count(*) FROM waypost.statistics WHERE generation IS NOT NULL") == 2


@pytest.mark.long
def test_readers_never_see_an_error_an_empty_table_or_a_mixture(published):
    query = """
        SELECT (SELECT min(split_part(atlas_designation_official, 'Mark', 2)) FROM stops.atlas_stops
                WHERE atlas_designation_official ~ ', Mark[0-9]$')
        UNION ALL SELECT (SELECT min(split_part(osm_uic_name, 'Mark', 2)) FROM mine)
    """
    rename(published, "Mark0")
    published.run()
    published.connection.execute(
        "CREATE VIEW mine AS SELECT * FROM stops.osm_nodes WHERE osm_uic_name ~ ', Mark[0-9]$'"
    )
    seen, failures, done = set(), [], threading.Event()

    def read(prepare, statements_per_transaction, level):
        try:
            with psycopg.connect(published.database.conninfo) as reader:
                reader.isolation_level = level
                while not done.is_set():
                    for _ in range(statements_per_transaction):
                        seen.add(tuple(mark for (mark,) in reader.execute(query, prepare=prepare)))
                        done.wait(0.002)
                    reader.commit()
        except psycopg.Error as error:
            failures.append(error)

    committed, repeatable = psycopg.IsolationLevel.READ_COMMITTED, psycopg.IsolationLevel.REPEATABLE_READ
    styles = [(False, 1, committed), (True, 1, committed), (True, 400, committed), (False, 100, repeatable)]
    readers = [threading.Thread(target=read, args=style) for style in styles]
    for reader in readers:
        reader.start()
    try:
        for nth in (1, 2, 3):
            rename(published, f"Mark{nth}")
            published.run()
    finally:
        done.set()
        for reader in readers:
            reader.join()
    assert failures == []
    assert seen == {(mark, mark) for mark in "0123"}
