"""From the ids in a vendor's realtime to those of a timetable, through a merge or a changeover."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from waypost.feeds import published
from waypost.feeds.entities import Mapper
from waypost.realtime.runs import Names, unchanged
from waypost.registry.context import Registry
from waypost.timetables.settings import TimetableSettings


def names_by_feed(
    registry: Registry, timetable: str, feeds: Sequence[str], built_from: list[Any] | None, at: datetime
) -> Callable[[str], Names]:
    """`built_from` tells of the pipeline's output that the timetable has, if it has one."""
    config = TimetableSettings.of(registry.config)
    if not (built_from and (vendors := config.vendors_of(timetable, feeds))):
        return lambda _: unchanged
    pipeline = config.wiring.producers[config.timetables[timetable].gtfs]
    schedule, origins = published.origins_of(registry, pipeline, built_from, at, with_calls=False)

    def names_of(feed: str) -> Names:
        # Imported messages may name no feed, which is no matter where there is one vendor.
        origin = origins.get(
            vendors.get(feed)
            or (next(iter(vendors.values())) if len({*vendors.values()}) == 1 and feed not in feeds else "")
        )
        return cache(Mapper(schedule, origin, {}).published) if origin and origin.own else unchanged

    return names_of
