"""The demo's last part: the feed pipelines under `waypost up`."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from waypost import datasets
from waypost.config import load_config
from waypost.errors import RefusedError
from waypost.lifecycle import publishing
from waypost.local.api import AirflowApi
from waypost.local.deployment import ADMIN, Deployment
from waypost.local.runner import Say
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


def show_feed_pipelines(deployment: Deployment, sources: Path, say: Say, detail: Say) -> None:
    config = load_config(deployment.config)
    for name, schedule in SCHEDULES.items():
        (sources / name).mkdir(parents=True)
        schedule.write(sources / name / "schedule")
    say("\nFeeds: seven assets feed four pipelines, with one push and three rounds of fetches")
    with (
        deployment.database().connect() as connection,
        registry_on(connection, deployment.home, config, datasets.check_input) as registry,
    ):
        versioning.push(registry, OVERRIDES, [b"stop_id,stop_name\nS1,Market Square\n"])
        _fetch_round(registry, sources, 1, detail)
        with started(deployment, free_port(), detail) as (url, _):
            for number in range(2, _ROUNDS + 1):
                _wait_for_runs(connection)
                _fetch_round(registry, sources, number, detail)
            _wait_for_runs(connection)
            counts = catalog.count_versions(connection)
            versions = sum(counts[key] for key in config.assets if key in config.wiring.listeners)
            say(f"  => {versions} input versions. Runs: {_run_counts(registry, connection)}.")

            say("A push of new stop names starts one run of each schedule pipeline")
            with AirflowApi.logged_in(url, deployment.passwords()[ADMIN]) as api:
                api.push(OVERRIDES, b"stop_id,stop_name\nS1,Market Square\nS2,Old Town\n")
            _wait_for_runs(connection)
            say(f"  => Runs: {_run_counts(registry, connection)}.")
            _show_changes_and_departures(connection, say)
            _hold_and_roll_back(registry, connection, sources, say)
            # A run's last tasks come after its outcome, and stopping now would leave them to the next `up`.
            with deployment.postgres.database("airflow").connect() as airflow:
                _wait_while(
                    lambda: scalar(airflow, "SELECT count(*) FROM dag_run WHERE state IN ('queued', 'running')")
                )


def _show_changes_and_departures(connection: Connection, say: Say) -> None:
    say(f"  => {pipeline_runs.recent(connection, 'schedule-prod')[0].report['changes']}")
    if board := next_departures(connection, "timetable_prod", "S2", 3):
        leaving = ", ".join(f"line {one['route']} on {one['leaves']}" for one in board.departures)
        say(f"The next departures at {board.stop_name}\n  => {leaving}")


def _hold_and_roll_back(registry: Registry, connection: Connection, sources: Path, say: Say) -> None:
    def report(name: str) -> None:
        _wait_for_runs(connection)
        told = read_status(connection, registry.config)["datasets"][name]
        say(f"  => {told['state']}: {next(iter(told['reasons']), 'It is published.')}")

    say("The QA vendor delivers a feed with a tenth of its trips")
    replace(SCHEDULES["qa"], trips=SCHEDULES["qa"].trips // 10).write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("Its next delivery is whole again, and replaces what was held")
    SCHEDULES["qa"].write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("The production feed is rolled back to before the new stop names")
    publishing.roll_back(connection, registry.home, datasets.named(registry.config, "feed_schedule-prod"))
    report("feed_schedule-prod")


def _fetch_round(registry: Registry, sources: Path, number: int, say: Say) -> None:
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
