"""The demo's feed pipelines. It starts their runs itself, as the host of `waypost up` would."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from waypost import clock, kinds
from waypost.config.wiring import window_of
from waypost.deploy.dag_runs import RunRequest, Say
from waypost.deploy.deployment import Deployment
from waypost.errors import RefusedError
from waypost.feeds import pipeline_runs
from waypost.feeds.realtime import run_now
from waypost.feeds.settings import FeedSettings
from waypost.lifecycle import datasets, generations, going_back
from waypost.lifecycle.status import read_status
from waypost.registry import catalog, versioning, windows
from waypost.registry.context import Registry, registry_on
from waypost.registry.fetching import fetch_asset
from waypost.samples.agency import OVERRIDES, REALTIME_FEEDS, SCHEDULES
from waypost.store.database import Connection
from waypost.timetables.boards import find_stops, next_departures
from waypost.timetables.settings import live_window

_ROUNDS = 3
_SHOWN_LATER = (live_window("timetable_prod"), window_of("archive_prod"))

Run = Callable[[RunRequest], object]


def show_feed_pipelines(deployment: Deployment, run: Run, sources: Path, say: Say) -> None:
    config = FeedSettings.of(kinds.config_file(deployment.config).load())
    for name, schedule in SCHEDULES.items():
        (sources / name).mkdir(parents=True)
        schedule.write(sources / name / "schedule")
    say("\nFeeds: seven assets feed four pipelines, with one push and three rounds of fetches")
    with (
        deployment.database().connect() as connection,
        registry_on(connection, deployment.home, config, datasets.check_input) as registry,
    ):
        versioning.push(registry, OVERRIDES, [b"stop_id,stop_name\nS1,Market Square\n"])
        for _ in range(_ROUNDS):
            _fetch_round(registry, sources)
            _run_what_is_due(registry, connection, run)
        counts = catalog.count_versions(connection)
        versions = sum(counts[key] for key in config.assets if key in config.network.slots)
        say(f"  => {versions} input versions. Runs: {_run_counts(registry, connection)}.")

        say("A push of new stop names starts one run of each schedule pipeline")
        versioning.push(registry, OVERRIDES, [b"stop_id,stop_name\nS1,Market Square\nS2,Old Town\n"])
        _run_what_is_due(registry, connection, run)
        say(f"  => Runs: {_run_counts(registry, connection)}.")
        _show_changes_and_departures(connection, say)
        _hold_and_roll_back(registry, connection, run, sources, say)


def _show_changes_and_departures(connection: Connection, say: Say) -> None:
    say(f"  => {pipeline_runs.recent(connection, 'schedule-prod')[0].report['changes']}")
    board = next_departures(connection, "timetable_prod", "S2", 3)
    leaving = ", ".join(f"line {one['route']} on {one['leaves']}" for one in board)
    say(f"The next departures at {find_stops(connection, 'timetable_prod', 'S2')[0].stop_name}\n  => {leaving}")


def _hold_and_roll_back(registry: Registry, connection: Connection, run: Run, sources: Path, say: Say) -> None:
    def report(name: str) -> None:
        _run_what_is_due(registry, connection, run)
        told = read_status(connection, registry.config)["datasets"][name]
        lines = [*told["reasons"], *(change["text"] for change in told["outlook"]), "It is published."]
        say(f"  => {told['state']}: {lines[0]}")

    say("The QA vendor delivers a feed with a tenth of its trips")
    replace(SCHEDULES["qa"], trips=SCHEDULES["qa"].trips // 10).write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("Its next delivery is whole again, and replaces what was held")
    SCHEDULES["qa"].write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("It sends next season's feed three weeks early. Today's trips stay until then")
    replace(SCHEDULES["qa"], starts=clock.today() + timedelta(weeks=3)).write(sources / "qa/schedule")
    fetch_asset(registry, "pims/qa/schedule")
    report("feed_schedule-qa")
    say("The production feed is rolled back to before the new stop names")
    going_back.roll_back(connection, registry.home, datasets.named(registry.config, "feed_schedule-prod"))
    report("feed_schedule-prod")


def _fetch_round(registry: Registry, sources: Path) -> None:
    for name, schedule in SCHEDULES.items():
        for feed in REALTIME_FEEDS:
            (sources / name / feed).write_bytes(getattr(schedule, feed)(int(time.time())))
    for key, asset in registry.config.assets.items():
        if asset.url:
            fetch_asset(registry, key)


def _run_what_is_due(registry: Registry, connection: Connection, run: Run) -> None:
    """Each open window's dataset, after those that it reads. Nothing more will arrive, so it does not wait."""
    for listener in sorted(registry.config.wiring.listeners.values(), key=lambda one: one.runs_in_host):
        if listener.window in _SHOWN_LATER or not windows.open_windows(connection, listener.window):
            continue
        if listener.runs_in_host:
            run_now(registry, listener.window)
        elif not run(RunRequest(listener.dataset, {"fetch": False})) and not generations.held(
            connection, listener.dataset
        ):
            raise RefusedError(f"The demo's run of {listener.dataset} failed. See the logs in its home.")


def _run_counts(registry: Registry, connection: Connection) -> str:
    recent = {
        name: pipeline_runs.recent(connection, name, 10) for name in sorted(FeedSettings.of(registry.config).pipelines)
    }
    if failed := [run.error for found in recent.values() for run in found if run.error]:
        raise RefusedError(f"A pipeline of the demo failed: {failed[0]}")
    return ", ".join(f"{name} {len(found)}" for name, found in recent.items())
