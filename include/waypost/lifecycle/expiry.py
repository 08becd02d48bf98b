"""Timetables run out: alerts ahead of a served one's last day, and the reason for being stale after it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date

from psycopg.types.json import Jsonb

from waypost import clock
from waypost.errors import RefusedError
from waypost.lifecycle import generations
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.generations import Head
from waypost.paths import Home
from waypost.registry import alerts, catalog, health
from waypost.store.blobs import Blobs
from waypost.store.database import Connection, scalar

_DAYS_AHEAD = (7, 30)


def ended_because(connection: Connection, dataset: Dataset, head: Head, stale_assets: Mapping[str, str]) -> list[str]:
    """An input that `stale_assets` has for this reason is not named twice."""
    return [
        f"The service of {' and '.join(keys)} ended on {day}."
        for day, keys in _last_days(connection, dataset, head).items()
        if day < clock.today()
        and not any(str(day) in stale_assets.get(key, "") for key in set(keys) & set(dataset.input_assets))
    ]


def warn_ahead(connection: Connection, dataset: Dataset, head: Head) -> None:
    for day, keys in _last_days(connection, dataset, head).items():
        left = (day - clock.today()).days
        if ahead := next((days for days in _DAYS_AHEAD if 0 <= left <= days), None):
            once = f"expiring:{dataset.name}:{day}:{ahead}"
            if not scalar(connection, "SELECT true FROM waypost.alerts WHERE key = %s", (once,)):
                text = f"{dataset.name}: the service of {' and '.join(keys)} ends on {day}, within {ahead} days."
                alerts.add(connection, "expiring", dataset.name, text, once)


def date_timetables(connection: Connection, home: Home, datasets: Iterable[Dataset]) -> None:
    """For versions that were stored before their asset was known to be a timetable."""
    for dataset in datasets:
        for version in (
            _served(connection, dataset, generations.head(connection, dataset.name)) if dataset.graph else ()
        ):
            if "service" not in version.facts:
                from waypost.gtfs.reader import open_feed
                from waypost.gtfs.service import service_days

                facts: dict[str, object] = {"service": None}
                reading = version.reading(dataset.config.asset(version.asset))
                with (
                    suppress(RefusedError),
                    open_feed(Blobs(home).intact_path(version.digest, version.asset), reading) as feed,
                ):
                    facts["service"] = service_days(feed)
                connection.execute(
                    "UPDATE waypost.asset_versions SET facts = facts || %s WHERE id = %s", (Jsonb(facts), version.id)
                )


def _served(connection: Connection, dataset: Dataset, head: Head) -> list[catalog.Version]:
    if not (head.generation and (keys := dataset.timetables)):
        return []
    sources = [one["version"] for one in head.generation.record["sources"].values() if one["asset"] in keys]
    outputs = (catalog.latest_version(connection, key) for key in keys if key in dataset.output_assets)
    return [*catalog.get_versions(connection, sources), *filter(None, outputs)]


def _last_days(connection: Connection, dataset: Dataset, head: Head) -> dict[date, list[str]]:
    days = defaultdict(list)
    for version in _served(connection, dataset, head):
        if day := health.last_day(version.facts):
            days[day].append(version.asset)
    return dict(sorted(days.items()))
