"""Which timetable applied on a day."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel

from waypost.archives.deriving import Timetable
from waypost.archives.timetable_files import read_timetable
from waypost.feeds import published
from waypost.feeds.seasons import FeedSource
from waypost.lifecycle import generations, withdrawals
from waypost.lifecycle.planning import Source
from waypost.registry import catalog
from waypost.registry.context import Registry
from waypost.store.database import Connection
from waypost.timetables.settings import PREFIX, TimetableSettings
from waypost.timetables.vendor_ids import names_by_feed

_VERSIONS_TRIED = 1000


class Edition(BaseModel):
    timetable: str
    source: Source
    # The timetable's, unless it never served this version.
    generation: int | None
    # Of a pipeline's output, what the vendors' ids are followed by.
    built_from: list[Any] | None

    @property
    def blobs(self) -> list[str]:
        outputs, sources, *_ = self.built_from or ({}, {})
        seasons = (one.digest for source in sources.values() for one in FeedSource.model_validate(source).serving)
        return sorted({self.source.digest, *seasons, *(one["digest"] for one in outputs.values())})


def applying(registry: Registry, connection: Connection, timetable: str, day: date, noon: datetime) -> Edition | None:
    """What was served at noon. For an earlier day, the first that was served and covers it, or any that does."""
    for source, generation in _candidates(registry, connection, timetable, day, noon):
        pipeline = registry.config.wiring.producers.get(source.asset)
        built_from = published.built_from(connection, pipeline, source.digest) if pipeline else None
        edition = Edition(timetable=timetable, source=source, generation=generation, built_from=built_from)
        if all(map(registry.blobs.has, edition.blobs)):
            return edition
    return None


def read(registry: Registry, edition: Edition, feeds: Sequence[str], noon: datetime) -> Timetable:
    names = names_by_feed(registry, edition.timetable, feeds, edition.built_from, noon)
    return read_timetable(registry.path_of(edition.source.digest, edition.source.asset), edition.source.reading, names)


def _candidates(
    registry: Registry, connection: Connection, timetable: str, day: date, noon: datetime
) -> Iterator[tuple[Source, int | None]]:
    covers = "%s BETWEEN record #>> '{profile,first_day}' AND record #>> '{profile,last_day}'"
    nearest = "published_at > %s, abs(extract(epoch FROM published_at - %s))"
    condition = f"job = %s AND published_at NOTNULL AND rolled_back_at ISNULL AND {covers} ORDER BY {nearest} LIMIT 20"
    for generation in generations.select(connection, condition, PREFIX + timetable, day.isoformat(), noon, noon):
        season = FeedSource.model_validate(generation.record["sources"]["gtfs"]).serving_at(noon)[0]
        yield Source(**{name: getattr(season, name) for name in Source.model_fields}), generation.id
    key = TimetableSettings.of(registry.config).timetables[timetable].gtfs
    left = generations.head(connection, PREFIX + timetable).left_inputs.get("gtfs", ())
    withdrawn = withdrawals.current(connection)
    for version in catalog.recent_versions(connection, key, _VERSIONS_TRIED):
        source, (first, last) = Source.of(version, registry.config.asset(key)), version.facts.get("service") or ("", "")
        if first <= day.isoformat() <= last and source.identity not in left and (key, version.digest) not in withdrawn:
            yield source, None
