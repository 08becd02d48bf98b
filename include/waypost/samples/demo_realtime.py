"""The demo's realtime: a bus that is late now, and how the last days ran."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from google.transit.gtfs_realtime_pb2 import FeedMessage

from waypost import clock, kinds
from waypost.archives import recorder
from waypost.archives.timetable_files import read_timetable
from waypost.deploy.dag_runs import RunRequest, Say
from waypost.deploy.deployment import Deployment
from waypost.formats.tabular.text import PLAINLY
from waypost.lifecycle import datasets
from waypost.registry import versioning
from waypost.registry.context import registry_on
from waypost.samples.journeys import Journeys
from waypost.store.database import Connection
from waypost.timetables.boards import departures_between, next_departures

CONFIG = """
[assets."sample/live"]
# One message, which would otherwise expire after 90 seconds.
max_header_age_seconds = 31_536_000
expire_after_seconds = 31_536_000

[timetables.prod]
gtfs = "out/schedule-prod"
realtime = ["sample/live"]

[archives.prod]
timetable = "prod"
realtime = []
"""
_STOP, _LATE_SECONDS, _DAYS = "S2", 240, 3


def show_realtime(deployment: Deployment, run: Callable[[RunRequest], object], sources: Path, say: Say) -> None:
    config, schedule = kinds.config_file(deployment.config).load(), read_timetable(sources / "prod/schedule", PLAINLY)
    with (
        deployment.database().connect() as connection,
        registry_on(connection, deployment.home, config, datasets.check_input) as registry,
    ):
        versioning.push(registry, "sample/live", [_late_buses(connection)])
        config.datasets["timetable_prod"].run_if_due(registry)
        late = next(one for one in next_departures(connection, "timetable_prod", _STOP) if one["delay"])
        say(f"\nRealtime: the {late['leaves']} on line {late['route']} will leave at {late['expected']}.")

        for days_ago in range(2, 2 + _DAYS):
            Journeys(schedule.schedule, clock.today() - timedelta(days_ago)).write(
                sources / "recorded", 120, ("trip_updates",)
            )
        recorder.import_files(registry, connection, "archive_prod", [], sources / "recorded", None)
        run(RunRequest("archive_prod", {}))
        query = "SELECT round(100 * sum(on_time) / sum(observed_calls)) FROM archive_prod.punctuality"
        say(f"Of {_DAYS} recorded days, {connection.execute(query).fetchall()[0][0]} % of the calls were on time.")


def _late_buses(connection: Connection) -> bytes:
    """Every third of the coming day, so that one is on the board whenever it is opened."""
    message, now = FeedMessage(), clock.now()
    message.header.gtfs_realtime_version, message.header.timestamp = "2.0", int(now.timestamp())
    for one in departures_between(connection, "timetable_prod", _STOP, now, now + timedelta(hours=23), 1000)[::3]:
        update = message.entity.add(id=one["trip_id"]).trip_update
        update.trip.trip_id = one["trip_id"]
        update.stop_time_update.add(stop_id=_STOP).departure.time = int(one["departure"].timestamp()) + _LATE_SECONDS
    return bytes(message.SerializeToString())
