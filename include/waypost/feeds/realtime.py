"""One run of a realtime pipeline: an output for each feed type, from the latest version of each input."""

import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from blake3 import blake3
from google.transit.gtfs_realtime_pb2 import FeedMessage

from waypost.config import PipelineConfig
from waypost.config.pipelines import FEED_TYPES, MIXED_SLOT
from waypost.config.wiring import ID_MAP, output_key
from waypost.errors import RefusedError
from waypost.feeds.entities import Prepared, prepare
from waypost.feeds.schedule_ids import IdMap, ScheduleIds, read_id_maps, read_schedule_ids
from waypost.feeds.steps import RealtimeFeeds, run_steps
from waypost.gtfs.realtime import parse_message, require_complete
from waypost.registry import catalog, pipeline_runs, windows
from waypost.registry.catalog import Version
from waypost.registry.context import Registry
from waypost.registry.pipeline_runs import PipelineRun, all_slot_files
from waypost.registry.versioning import add_version
from waypost.store.blobs import Blobs
from waypost.store.database import Connection, advisory_lock
from waypost.store.digests import Payload, spool

_Output = tuple[Payload, dict[str, Any]]

_IDS_REPORTED = 100
# Validators flag a header that is more than a minute ahead.
_MAX_SECONDS_AHEAD = 30
# Many pipelines meet a new schedule at once, and one reading serves them all.
_reading_schedule = threading.Lock()


def run_if_due(registry: Registry, pipeline: str) -> None:
    """For the host. Under the lock it looks again, since another process may have covered the window."""
    with registry.connect() as connection, advisory_lock(connection, f"pipeline:{pipeline}"):
        if windows.closed_window(connection, registry.config, pipeline) is None:
            return
        run = pipeline_runs.read_slots(connection, registry.config, pipeline)
        if pipeline_runs.waiting_for(registry.config, run):
            windows.cover(connection, run.arrivals)
        else:
            _run(registry, connection, run)


def run_now(registry: Registry, pipeline: str) -> PipelineRun:
    with registry.connect() as connection, advisory_lock(connection, f"pipeline:{pipeline}"):
        run = pipeline_runs.read_slots(connection, registry.config, pipeline)
        pipeline_runs.require_ready(registry.config, run)
        return _run(registry, connection, run)


def _run(registry: Registry, connection: Connection, run: PipelineRun) -> PipelineRun:
    """Nothing is recorded before the end, so a killed run leaves its window open and no trace."""
    pipeline = registry.config.pipelines[run.pipeline]
    with ExitStack() as files:
        try:
            inputs = _prepare_inputs(registry, connection, run)
            previous = {kind: catalog.latest_version(connection, output_key(run.pipeline, kind)) for kind in FEED_TYPES}
            messages = {
                kind: _combine(kind, _sources(pipeline, inputs, kind))
                for kind in FEED_TYPES
                if previous[kind] or _sources(pipeline, inputs, kind)
            }
            report = _report(pipeline, inputs)
            if pipeline.steps:
                report["steps"] = run_steps(
                    pipeline.steps, RealtimeFeeds(messages, all_slot_files(registry, connection, run))
                )
            outputs = {
                output_key(run.pipeline, kind): _output(
                    message, previous[kind], files.enter_context(registry.spare_file())
                )
                for kind, message in messages.items()
            }
        except RefusedError as error:
            return pipeline_runs.fail(connection, run, str(error))
        report["entities"] = {kind: len(message.entity) for kind, message in messages.items()}
        return _publish(registry, connection, replace(run, report=report), outputs)


def _publish(registry: Registry, connection: Connection, run: PipelineRun, outputs: dict[str, _Output]) -> PipelineRun:
    """The outputs, their fan-out, the record and the end of the window, in one transaction."""
    with connection.transaction():
        versions = {}
        for key, (payload, facts) in sorted(outputs.items()):
            catalog.register(connection, key, lock=True)
            latest = catalog.latest_version(connection, key)
            if latest is None or latest.digest != payload.digest:
                versions[key] = add_version(registry, connection, key, payload, facts, latest is None)
            else:
                versions[key] = latest.id
                if not registry.blobs.is_intact(latest.digest):
                    registry.blobs.keep(payload)
        return pipeline_runs.finish(connection, replace(run, state="succeeded", outputs=versions))


def _prepare_inputs(registry: Registry, connection: Connection, run: PipelineRun) -> dict[str, Prepared]:
    config, blobs = registry.config, registry.blobs
    versions = catalog.get_versions(
        connection, [version for slot in run.slots for version in run.versions(slot).values()]
    )
    held = {version.asset: version for version in versions}
    schedule, id_maps = None, {}
    with _reading_schedule:
        for key in run.versions("schedule"):
            schedule = _schedule_ids(blobs, held[key].digest, key, config.asset(key).feed_path)
        for key in run.versions(ID_MAP):
            id_maps = _id_maps(blobs, held[key].digest, key)
    inputs = {}
    for key in config.pipelines[run.pipeline].realtime_inputs:
        if version := held.get(key):
            message = parse_message(blobs.read(version.digest, key))
            timestamp = min(message.header.timestamp or int(version.created_at.timestamp()), _latest_timestamp())
            id_map = id_maps.get(config.wiring.vendors[run.pipeline].get(key, ""), {})
            inputs[key] = prepare(message, timestamp, id_map, schedule)
    return inputs


@lru_cache(maxsize=256)
def _schedule_ids(blobs: Blobs, digest: str, key: str, feed_path: str | None) -> ScheduleIds:
    return read_schedule_ids(blobs.intact_path(digest, key), feed_path)


@lru_cache(maxsize=256)
def _id_maps(blobs: Blobs, digest: str, key: str) -> dict[str, IdMap]:
    return read_id_maps(blobs.intact_path(digest, key))


def _sources(pipeline: PipelineConfig, inputs: dict[str, Prepared], kind: str) -> dict[str, Prepared]:
    bound = {*pipeline.bound(kind), *pipeline.bound(MIXED_SLOT)}
    return {key: prepared for key, prepared in inputs.items() if key in bound or prepared.entities.get(kind)}


def _combine(kind: str, sources: dict[str, Prepared]) -> FeedMessage:
    message = FeedMessage()
    message.header.gtfs_realtime_version = "2.0"
    message.header.incrementality = message.header.FULL_DATASET
    message.header.timestamp = max((prepared.timestamp for prepared in sources.values()), default=0)
    seen: dict[str, Any] = {}
    for key, prepared in sources.items():
        for entity in prepared.entities.get(kind, ()):
            if seen.setdefault(entity.id, entity) is not entity and seen[entity.id] == entity:
                continue
            added = message.entity.add()
            added.CopyFrom(entity)
            while seen.setdefault(added.id, entity) is not entity:
                added.id = f"{key}:{added.id}"
            # The newest input sets the header, which must not make an older input's news look fresh.
            for part in ("trip_update", "vehicle") if prepared.timestamp < message.header.timestamp else ():
                if added.HasField(part) and not getattr(added, part).timestamp:
                    getattr(added, part).timestamp = prepared.timestamp
    return message


def _output(message: FeedMessage, previous: Version | None, path: Path) -> _Output:
    """The header's timestamp never falls, and rises whenever the content changes."""
    require_complete(message, "After the steps, the feed")
    newest, message.header.timestamp = message.header.timestamp, 0
    content = blake3(message.SerializeToString(deterministic=True)).hexdigest()
    before = previous.facts if previous else {}
    last = before.get("header_timestamp", 0)
    floor = last if before.get("content") == content else max(last, min(last + 1, _latest_timestamp()))
    message.header.timestamp = max(newest, floor)
    facts = {"header_timestamp": message.header.timestamp, "entities": len(message.entity), "content": content}
    return spool([message.SerializeToString(deterministic=True)], path), facts


def _latest_timestamp() -> int:
    return int(time.time()) + _MAX_SECONDS_AHEAD


def _report(pipeline: PipelineConfig, inputs: dict[str, Prepared]) -> dict[str, Any]:
    report: dict[str, Any] = {"missing_inputs": [key for key in pipeline.realtime_inputs if key not in inputs]}
    for name in ("unknown_trips", "unknown_stops"):
        found = set().union(*(getattr(prepared, name) for prepared in inputs.values()))
        report[name] = {"count": len(found), "ids": sorted(map(str, found))[:_IDS_REPORTED]}
    return report | {"removed_entities": sum(prepared.removed for prepared in inputs.values())}
