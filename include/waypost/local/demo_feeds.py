"""The demo's last part: the feed pipelines under `waypost up`."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from waypost import datasets
from waypost.config import load_config
from waypost.diffs.wording import as_text
from waypost.errors import RefusedError
from waypost.lifecycle import publishing
from waypost.local.api import AirflowApi
from waypost.local.deployment import ADMIN, Deployment
from waypost.local.server import free_port, started
from waypost.registry import catalog, pipeline_runs, versioning, windows
from waypost.registry.context import Registry, registry_on
from waypost.registry.fetching import fetch_asset
from waypost.samples.agency import OVERRIDES, REALTIME_FEEDS, SCHEDULES
from waypost.status import read_status
from waypost.store.database import Connection, scalar
from waypost.timetables.boards import next_departures

_ROUNDS = 3
_PATIENCE_SECONDS = 300


def show_feed_pipelines(deployment: Deployment, sources: Path, say: Callable[[str], object]) -> None:
    config = load_config(deployment.config)
    for name, schedule in SCHEDULES.items():
        (sources / name).mkdir(parents=True)
        schedule.write(sources / name / "schedule")
    say("\n== Seven assets feed four pipelines: one push, then three rounds of fetches")
    with (
        deployment.database().connect() as connection,
        registry_on(connection, deployment.home, config, datasets.check_input) as registry,
    ):
        versioning.push(registry, OVERRIDES, [b"stop_id,stop_name\nS1,Market Square\n"])
        _fetch_round(registry, sources, 1, say)
        with started(deployment, free_port(), say) as (url, _):
            for number in range(2, _ROUNDS + 1):
                _wait_for_runs(connection)
                _fetch_round(registry, sources, number, say)
            _wait_for_runs(connection)
            counts = catalog.count_versions(connection)
            versions = sum(counts[key] for key in config.assets if key in config.wiring.listeners)
            say(f"=> feeds: {versions} input versions. Runs: {_run_counts(registry, connection)}.")

            say("\n== A second push, through the API, starts one run of each schedule pipeline")
            with AirflowApi.logged_in(url, deployment.passwords()[ADMIN]) as api:
                api.push(OVERRIDES, b"stop_id,stop_name\nS1,Market Square\nS2,Old Town\nS999,Nowhere\n")
            _wait_for_runs(connection)
            for warning in pipeline_runs.recent(connection, "schedule-prod")[0].report["warnings"]:
                say(f"    {warning}")
            say(f"=> fan-out: Runs: {_run_counts(registry, connection)}.")
            _show_changes_and_departures(connection, say)
            _hold_and_roll_back(registry, connection, sources, say)
            # A run's last tasks come after its outcome, and stopping now would leave them to the next `up`.
            with deployment.postgres.database("airflow").connect() as airflow:
                _wait_while(
                    lambda: scalar(airflow, "SELECT count(*) FROM dag_run WHERE state IN ('queued', 'running')")
                )


def _show_changes_and_departures(connection: Connection, say: Callable[[str], object]) -> None:
    say("\n== What that run changed, as `waypost diff` says it")
    say(
        as_text(
            pipeline_runs.changes_of(connection, pipeline_runs.recent(connection, "schedule-prod")[0].id or 0) or {}, 8
        )
    )
    say("\n== timetable_prod.departures('S2', now(), now() + interval '1 day')")
    board = next_departures(connection, "timetable_prod", "S2", 3)
    for one in board.departures if board else ():
        say(f"    {one['leaves']}  line {one['route']}  {one['trip_id']}")


def _hold_and_roll_back(
    registry: Registry, connection: Connection, sources: Path, say: Callable[[str], object]
) -> None:
    def report(name: str) -> None:
        _wait_for_runs(connection)
        told = read_status(connection, registry.config)["datasets"][name]
        say("\n    ".join([f"=> {told['state']}: {name} serves generation {told['generation']}.", *told["reasons"]]))

    say("\n== The QA vendor delivers a feed with a tenth of its trips")
    replace(SCHEDULES["qa"], trips=SCHEDULES["qa"].trips // 10).write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("\n== Its next delivery is whole again, and replaces what was held")
    SCHEDULES["qa"].write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("\n== waypost rollback feed_schedule-prod, to before the second push")
    publishing.roll_back(connection, registry.home, datasets.named(registry.config, "feed_schedule-prod"))
    report("feed_schedule-prod")


def _fetch_round(registry: Registry, sources: Path, number: int, say: Callable[[str], object]) -> None:
    for name, schedule in SCHEDULES.items():
        for feed in REALTIME_FEEDS:
            (sources / name / feed).write_bytes(getattr(schedule, feed)(int(time.time())))
    outcomes = [fetch_asset(registry, key).outcome for key, asset in registry.config.assets.items() if asset.url]
    say(f"    round {number}: {len(outcomes)} fetches, {outcomes.count('new')} new versions")


def _wait_for_runs(connection: Connection) -> None:
    running = "SELECT count(*) FROM waypost.runs WHERE state = 'running'"
    _wait_while(lambda: windows.open_windows(connection) or scalar(connection, running))


def _wait_while(is_busy: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_busy():
        if time.monotonic() > deadline:
            raise RefusedError("The demo's pipelines did not run. See the logs in its home.")
        time.sleep(0.1)


def _run_counts(registry: Registry, connection: Connection) -> str:
    recent = {name: pipeline_runs.recent(connection, name, 10) for name in sorted(registry.config.pipelines)}
    if failed := [run.error for found in recent.values() for run in found if run.error]:
        raise RefusedError(f"A pipeline of the demo failed: {failed[0]}")
    return ", ".join(f"{name} {len(found)}" for name, found in recent.items())
