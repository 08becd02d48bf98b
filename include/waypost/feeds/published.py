"""What realtime and overrides need of a served schedule: each vendor's ids, and what became of them."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from waypost import clock
from waypost.feeds.seasons import FeedSource
from waypost.feeds.settings import FeedSettings
from waypost.feeds.wiring import ID_MAP, dag_id, output_key
from waypost.formats.gtfs import calls, ids
from waypost.formats.gtfs.reader import Feed, open_feed
from waypost.formats.tabular.csv_reader import CsvReader
from waypost.formats.tabular.text import PLAINLY, Reading
from waypost.registry.catalog import Version
from waypost.registry.context import Registry
from waypost.store.blobs import Blobs
from waypost.store.database import Connection, scalar

# {kind: {id: the published id, or None if it was removed}}
IdMap = dict[str, dict[str, str | None]]
_BUILT_FROM = (
    "jsonb_build_array(record -> 'outputs', record -> 'sources', record -> 'vendors', record #> '{report,merge}')"
)
# Many pipelines meet a new schedule at once, and one reading serves them all.
_reading: dict[str, threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True)
class Schedule:
    ids: dict[str, frozenset[str]]
    feed_version: str | None


@dataclass(frozen=True)
class Origin:
    """One feed's part in a pipeline's output. By default that of a feed which nothing has changed."""

    own: Schedule | None = None
    changed: IdMap = field(default_factory=dict)
    # For the trips that lost a stop, the cells of all their calls.
    shortened: dict[str, Any] = field(default_factory=dict)
    # Empty unless it is merged.
    prefix: str = ""
    is_always_prefixed: bool = False
    is_partial: bool = False


def schedule_of(registry: Registry, version: Version) -> Schedule:
    with _reading[version.asset]:
        return _schedule(
            registry.blobs, version.digest, version.asset, version.reading(registry.config.asset(version.asset))
        )


def served_by(
    registry: Registry, connection: Connection, pipeline: str, with_calls: bool = True
) -> tuple[Schedule, dict[str, Origin]] | None:
    """The output, and each of its feeds that is not in it as it came. The calls may take a scan of the stop times."""
    query = f"SELECT {_BUILT_FROM} FROM waypost.heads JOIN waypost.generations ON id = generation WHERE heads.job = %s"
    if not (found := scalar(connection, query, (dag_id(pipeline),))):
        return None
    return origins_of(registry, pipeline, found, clock.now(), with_calls)


def built_from(connection: Connection, pipeline: str, digest: str) -> list[Any] | None:
    """What `origins_of` needs to know of the output with these bytes."""
    query = (
        f"SELECT {_BUILT_FROM} FROM waypost.generations WHERE job = %s AND published_at NOTNULL"
        " AND record #>> ARRAY['outputs', %s, 'digest'] = %s ORDER BY id DESC LIMIT 1"
    )
    return cast("list[Any] | None", scalar(connection, query, (dag_id(pipeline), output_key(pipeline), digest)))


def origins_of(
    registry: Registry, pipeline: str, found: list[Any], at: datetime, with_calls: bool
) -> tuple[Schedule, dict[str, Origin]]:
    outputs, sources, vendors, merged = found
    settings, key, blobs = FeedSettings.of(registry.config).pipelines[pipeline], output_key(pipeline), registry.blobs
    # A vendor whose schedule has yet to be published has no ids, rather than everyone's.
    nothing = Schedule(dict.fromkeys(ids.IN_REALTIME, frozenset()), None)
    awaited = set(settings.bound("schedule")) - sources.keys() if settings.renames_ids else ()
    origins = {feed: Origin(nothing, prefix=settings.prefix_of(feed)) for feed in awaited}
    with _reading[key]:
        id_map = outputs[output_key(pipeline, ID_MAP)]["digest"]
        for feed, stored in sources.items():
            source = FeedSource.model_validate(stored)
            if source.seasons or feed in (merged or ()) or feed in _id_maps(blobs, id_map):
                told = (vendors or {}).get(feed) or {
                    "prefix": settings.prefix_of(feed) if merged or source.seasons else ""
                }
                # By the day and not by the build, so that ids resolve even while nothing can be published.
                versions = tuple(
                    (feed if one.name == source.serving[0].name else one.name, one.digest, one.reading)
                    for one in source.serving_at(at)
                )
                name, digest, reading = versions[0]
                shortened = _shortened(blobs, digest, name, reading, id_map) if with_calls else {}
                origins[feed] = Origin(*_of_versions(blobs, id_map, versions), shortened, **told)
        return _schedule(blobs, outputs[key]["digest"], key, PLAINLY), origins


def ids_in(feed: Feed, kind: str) -> frozenset[str]:
    table, column = ids.DEFINED_IN[kind][0]
    return frozenset(feed.distinct(f"{table}.txt", column).to_pylist())


@lru_cache(maxsize=256)
def _schedule(blobs: Blobs, digest: str, key: str, reading: Reading) -> Schedule:
    with open_feed(blobs.intact_path(digest, key), reading) as feed:
        versions = feed.distinct("feed_info.txt", "feed_version").to_pylist()
        return Schedule({kind: ids_in(feed, kind) for kind in ids.IN_REALTIME}, next(iter(versions), None))


@lru_cache(maxsize=256)
def _of_versions(blobs: Blobs, id_map: str, versions: tuple[tuple[str, str, Reading], ...]) -> tuple[Schedule, IdMap]:
    """An id means what it does in the first of these that has it. Each is its name in the id map, and its file."""
    (name, digest, reading), *others = versions
    own, changed = _schedule(blobs, digest, name, reading), _id_maps(blobs, id_map).get(name, {})
    if not others:
        return own, changed
    later, later_changed = _of_versions(blobs, id_map, tuple(others))
    return Schedule({kind: known | later.ids[kind] for kind, known in own.ids.items()}, own.feed_version), {
        kind: {old: new for old, new in later_changed.get(kind, {}).items() if old not in known} | changed.get(kind, {})
        for kind, known in own.ids.items()
    }


@lru_cache(maxsize=256)
def _id_maps(blobs: Blobs, digest: str) -> dict[str, IdMap]:
    maps: dict[str, IdMap] = defaultdict(lambda: defaultdict(dict))
    with blobs.intact_path(digest, "the id map").open("rb") as stream:
        for batch in CsvReader(stream, "The id map", ("feed", "kind", "id", "published_id")).batches():
            for feed, kind, old, new, _ in zip(*(column.to_pylist() for column in batch), strict=True):
                maps[feed][kind][old] = new
    return {feed: dict(kinds) for feed, kinds in maps.items()}


@lru_cache(maxsize=64)
def _shortened(blobs: Blobs, digest: str, key: str, reading: Reading, id_map: str) -> dict[str, Any]:
    removed = [stop for stop, new in _id_maps(blobs, id_map).get(key, {}).get("stop", {}).items() if new is None]
    if not removed:
        return {}
    with open_feed(blobs.intact_path(digest, key), reading) as feed:

        def rows(columns: list[str], by: str, wanted: pa.Array) -> pa.Table:
            return feed.columns("stop_times.txt", columns, lambda batch: batch.filter(pc.is_in(batch[by], wanted)))

        trips = pc.unique(rows(["trip_id", "stop_id"], "stop_id", pa.array(removed))["trip_id"])
        table = rows(["trip_id", *calls.COLUMNS], "trip_id", trips).sort_by("trip_id").combine_chunks()
    shortened, start = {}, 0
    for trip in pc.value_counts(table["trip_id"]).to_pylist():
        shortened[trip["values"]] = table, start, trip["counts"]
        start += trip["counts"]
    return shortened


def calls_of(origin: Origin, trip: str) -> list[calls.Call]:
    """The calls of a trip that lost a stop, as its vendor has them."""
    table, start, count = origin.shortened[trip]
    return calls.calls_of(zip(*table.slice(start, count).select(calls.COLUMNS).to_pydict().values(), strict=True))
