"""One run of a realtime pipeline: an output for each feed type, from the latest version of each input."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from blake3 import blake3
from google.transit.gtfs_realtime_pb2 import FeedMessage

from waypost.errors import RefusedError
from waypost.feeds import pipeline_runs, published
from waypost.feeds.combining import combine
from waypost.feeds.entities import Mapper, Prepared
from waypost.feeds.pipeline_runs import PipelineRun, all_slot_files
from waypost.feeds.published import Origin, Schedule
from waypost.feeds.realtime_ids import RealtimeIds
from waypost.feeds.sections import FEED_TYPES, MIXED_SLOT, PipelineConfig
from waypost.feeds.settings import FeedSettings
from waypost.feeds.steps import run_steps
from waypost.feeds.wiring import life_seconds, output_key
from waypost.formats.realtime import MAX_SECONDS_AHEAD, drop_incomplete, parse_message, require_complete
from waypost.registry import catalog, windows
from waypost.registry.catalog import Version
from waypost.registry.context import Registry
from waypost.registry.versioning import add_version
from waypost.store.database import Connection, advisory_lock
from waypost.store.digests import Payload, spool

_Output = tuple[Payload, dict[str, Any]]

_IDS_REPORTED = 100


def run_if_due(registry: Registry, pipeline: str) -> None:
    """Run for the host, unless another process has covered the window by the time that this one has the lock."""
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
    pipeline, report = FeedSettings.of(registry.config).pipelines[run.pipeline], dict[str, Any]()
    with ExitStack() as files:
        try:
            inputs = _prepare_inputs(registry, connection, run, report)
            previous = {kind: catalog.latest_version(connection, output_key(run.pipeline, kind)) for kind in FEED_TYPES}
            sources = {
                kind: found for kind in FEED_TYPES if (found := _sources(pipeline, inputs, kind)) or previous[kind]
            }
            next_expiry = _expire(registry, inputs, report)
            headers = {kind: last.facts.get("header_timestamp", 0) for kind, last in previous.items() if last}
            messages = combine(sources, headers)
            if pipeline.steps:
                given = {kind: message.SerializeToString() for kind, message in messages.items()}
                report["steps"], changed = run_steps(
                    pipeline, all_slot_files(registry, connection, run), messages=given
                )
                messages = {kind: FeedMessage.FromString(changed[kind]) for kind in FEED_TYPES if kind in changed}
            outputs = {
                output_key(run.pipeline, kind): _output(
                    message, previous[kind], files.enter_context(registry.spare_file())
                )
                for kind, message in messages.items()
            }
        except RefusedError as error:
            with connection.transaction():
                _withdraw_expired(registry, connection, run.pipeline)
                return pipeline_runs.fail(connection, run, str(error))
        report["entities"] = {kind: len(message.entity) for kind, message in messages.items()}
        with connection.transaction():
            windows.run_again_at(connection, run.pipeline, next_expiry)
            versions = _publish(registry, connection, outputs)
            return pipeline_runs.finish(connection, replace(run, state="succeeded", outputs=versions, report=report))


def _publish(registry: Registry, connection: Connection, outputs: dict[str, _Output]) -> dict[str, int]:
    """Publish the outputs, in the transaction that records the run and ends its window."""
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
    return versions


def _prepare_inputs(
    registry: Registry, connection: Connection, run: PipelineRun, report: dict[str, Any]
) -> dict[str, Prepared]:
    config = FeedSettings.of(registry.config)
    network, pipeline = config.network, config.pipelines[run.pipeline]
    held = {version.asset: version for version in catalog.get_versions(connection, run.inputs.items())}
    schedule, origins = _schedule(registry, connection, [held[key] for key in run.versions("schedule")])
    fleets = network.fleets(run.pipeline)
    introduced = RealtimeIds(connection, run.pipeline) if len(set(fleets.values())) > 1 else None
    messages = {
        key: parse_message(registry.blobs.read(held[key].digest, key))
        for key in pipeline.realtime_inputs
        if key in held
    }
    origin_of = {key: origins.get(network.vendors[run.pipeline].get(key, ""), Origin()) for key in messages}
    lacking = {key: drop_incomplete(message) for key, message in messages.items()}
    if introduced:
        for key, message in messages.items():
            introduced.claim(fleets[key], origin_of[key].prefix or f"{fleets[key].replace('/', '_')}:", message)
    inputs = {}
    for key, message in messages.items():
        # A clock that is far ahead must not keep a dead vendor alive.
        arrived_at = int(held[key].created_at.timestamp())
        sent_at = min(message.header.timestamp, arrived_at + MAX_SECONDS_AHEAD) or _confirmed_at(connection, held[key])
        inputs[key] = Prepared(sent_at, fleets[key])
        inputs[key].add(message, Mapper(schedule, origin_of[key], introduced.of(fleets[key]) if introduced else {}))

    report["missing_inputs"] = [key for key in pipeline.realtime_inputs if key not in inputs]
    report["incomplete"] = {key: paths[:_IDS_REPORTED] for key, paths in lacking.items() if paths}
    for name in ("unknown_trips", "unknown_stops"):
        found = set().union(*(getattr(prepared, name) for prepared in inputs.values()))
        report[name] = {"count": len(found), "ids": sorted(map(str, found))[:_IDS_REPORTED]}
    report["removed_entities"] = sum(prepared.removed for prepared in inputs.values())
    return inputs


def _schedule(
    registry: Registry, connection: Connection, bound: list[Version]
) -> tuple[Schedule | None, dict[str, Origin]]:
    if not bound:
        return None, {}
    producer = registry.config.wiring.producers.get(bound[0].asset)
    served = published.served_by(registry, connection, producer) if producer else None
    return served or (published.schedule_of(registry, bound[0]), {})


def _confirmed_at(connection: Connection, version: Version) -> int:
    """When its vendor last sent a message that has no timestamp."""
    fetch = catalog.last_success(connection, version.asset)
    return int((fetch.finished_at if fetch and fetch.version == version.id else version.created_at).timestamp())


def _sources(pipeline: PipelineConfig, inputs: dict[str, Prepared], kind: str) -> dict[str, Prepared]:
    bound = {*pipeline.bound(kind), *pipeline.bound(MIXED_SLOT)}
    return {key: prepared for key, prepared in inputs.items() if key in bound or prepared.entities.get(kind)}


def _expire(registry: Registry, inputs: dict[str, Prepared], report: dict[str, Any]) -> float | None:
    """Take out what a vendor has not confirmed in time. Returns when the next of the rest expires."""
    ends, report["expired"] = [], {}
    for key, prepared in inputs.items():
        for kind in [kind for kind, entities in prepared.entities.items() if entities]:
            if (end := prepared.timestamp + life_seconds(registry.config.asset(key), kind)) > time.time():
                ends.append(end)
            else:
                report["expired"].setdefault(key, {})[kind] = len(prepared.entities.pop(kind))
    return min(ends, default=None)


def _withdraw_expired(registry: Registry, connection: Connection, pipeline: str) -> None:
    """While a pipeline fails, as with a broken step, its last outputs must not stand for ever either."""
    ends, assets = (
        [],
        [registry.config.asset(key) for key in FeedSettings.of(registry.config).pipelines[pipeline].realtime_inputs],
    )
    for kind in FEED_TYPES:
        latest = catalog.latest_version(connection, output_key(pipeline, kind))
        if latest and latest.facts.get("entities"):
            sent_at = latest.facts["header_timestamp"]
            if (end := sent_at + max(life_seconds(asset, kind) for asset in assets)) > time.time():
                ends.append(end)
                continue
            with registry.spare_file() as path:
                _publish(registry, connection, {latest.asset: _output(combine({kind: {}}, {})[kind], latest, path)})
    windows.run_again_at(connection, pipeline, min(ends, default=None))


def _output(message: FeedMessage, previous: Version | None, path: Path) -> _Output:
    """The header's timestamp never falls, and rises whenever the content changes."""
    require_complete(message, "After the steps, the feed")
    newest, message.header.timestamp = message.header.timestamp, 0
    content = blake3(message.SerializeToString(deterministic=True)).hexdigest()
    before = previous.facts if previous else {}
    last = before.get("header_timestamp", 0)
    floor = last if before.get("content") == content else max(last, min(last + 1, int(time.time()) + MAX_SECONDS_AHEAD))
    message.header.timestamp = max(newest, floor)
    facts = {"header_timestamp": message.header.timestamp, "entities": len(message.entity), "content": content}
    return spool([message.SerializeToString(deterministic=True)], path), facts
