"""Faults under the real scheduler. WAYPOST_FAULT_SEED changes the data, the faults' order and where they strike."""

from datetime import timedelta

import pytest

from faults.drill import Drill
from faults.readers import Readers
from faults.saboteur import DOWNLOADS, WHILE_RUNNING
from faults.sources import Sources
from faults.stage import SEED, sabotaged
from waypost import clock
from waypost.paths import Home


@pytest.fixture
def drill(waypost, tmp_path, server, postgres, database, connection):
    sources = Sources(tmp_path / "sources", server, database, connection, Home(tmp_path / "undisturbed"), SEED)
    sources.change("nothing")
    (tmp_path / "waypost.toml").write_text(sources.config)
    metadata = postgres.ensure_database(f"airflow_{connection.info.dbname}")
    with sabotaged(waypost, metadata, "stops_refresh") as (up, saboteur):
        readers = Readers(saboteur.postgres.database("waypost"))
        readers.allowed = {job: {signature} for job, signature in sources.signatures.items()}
        drill = Drill(up, sources, saboteur, readers, metadata)
        drill.first_round()
        with readers.reading():
            yield drill
        assert readers.wrong == []
        assert len(readers.reads) == 2
    print(f"\n{saboteur.done.total()} faults: {dict(saboteur.done)}")
    print(f"Reads: {dict(readers.reads)}. Runs that needed clearing: {drill.repairs}")


def downloads(drill):
    tasks = [(dag, task) for dag, task in drill.every_task() if task.startswith("fetch_") or task == "load_partition"]
    return [(*task, kind) for task in tasks for kind in DOWNLOADS]


@pytest.mark.long
def test_a_fault_of_each_kind(drill):
    saboteur = drill.saboteur
    usual = [
        (dag, name)
        for dag in ("stops_refresh", "places_refresh")
        for name, task in drill.dags[dag].tasks(drill.previous[dag]).items()
        if task["state"] == "success" and name not in ("snapshot", "complete", "up_to_date")
    ]
    kinds = [*saboteur.kinds, "kill", "kill"]
    faults = [
        (*task, kind) for task, kind in zip(saboteur.random.sample(sorted(usual), len(kinds)), kinds, strict=True)
    ]
    saboteur.plan([*faults, *(("stops_refresh", "fetch_osm", kind) for kind in DOWNLOADS)])
    drill.round("some")
    assert set(saboteur.done) == {*kinds, *DOWNLOADS}
    drill.crowded_round()
    drill.assert_nothing_is_lost_or_left()


@pytest.mark.long
def test_faults_during_holds_approvals_and_rollbacks(drill):
    saboteur = drill.saboteur
    concluding = [(dag, task) for dag, task in drill.every_task() if task.endswith("publish")]
    saboteur.plan([(*task, kind) for task in concluding for kind in saboteur.kinds if kind in WHILE_RUNNING])
    # A run that finds a rollback standing is green though a task of it was tried twice, or cleared.
    resting = [(dag, task) for dag, task in drill.every_task() if task == "up_to_date"]
    saboteur.plan([(*task, kind) for task in resting for kind in ("kill", "clear")])
    drill.doubtful_round()
    assert {task: kinds for task, kinds in saboteur.waiting.items() if kinds} == {}
    drill.round("everything")
    drill.assert_nothing_is_lost_or_left()


@pytest.mark.exhaustive
def test_every_fault_on_every_task(drill):
    saboteur = drill.saboteur
    saboteur.plan([(*task, kind) for task in drill.every_task() for kind in saboteur.kinds] + downloads(drill))
    drill.round("everything")
    drill.round("some")
    drill.round("nothing", {"stops_refresh": {"force_full_refresh": True}, "places_refresh": {"force_snapshot": True}})
    with drill.readers.database.connect() as connection:
        connection.execute("UPDATE waypost.fetches SET finished_at = finished_at - interval '5 days'")
    drill.round("nothing", replayed_day=clock.today() - timedelta(days=4))
    drill.round("everything")
    resting = "stops_refresh", "up_to_date"
    assert [task for task, kinds in saboteur.waiting.items() if kinds] == [resting]
    # Once more, on the steps that hold, and on those that find a rollback standing.
    saboteur.plan([(*task, kind) for task in drill.every_task() for kind in saboteur.kinds if kind in WHILE_RUNNING])
    drill.doubtful_round()
    drill.round("everything")
    assert saboteur.waiting[resting] == []
    drill.crowded_round()
    drill.assert_nothing_is_lost_or_left()
