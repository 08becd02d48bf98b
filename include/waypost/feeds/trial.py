"""Build a schedule pipeline's output as a run would, and publish nothing."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from waypost import clock
from waypost.errors import BadInputError, NoVersionError, RefusedError
from waypost.feeds import building, pipeline_runs
from waypost.feeds.changes import side_named
from waypost.feeds.dataset import SchedulePipeline
from waypost.feeds.notes import Notes
from waypost.feeds.seasons import with_skipped
from waypost.feeds.settings import FeedSettings
from waypost.feeds.wiring import dag_id, output_key
from waypost.formats.diffs.comparing import Side, compare_feeds
from waypost.formats.tabular.text import PLAINLY, Reading
from waypost.lifecycle import checks, generations, planning
from waypost.lifecycle.checks import Finding
from waypost.lifecycle.planning import Source
from waypost.registry import catalog
from waypost.registry.catalog import Version
from waypost.registry.context import Registry
from waypost.registry.inspection import inspect
from waypost.registry.versioning import required_encoding
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.store.duck import duck_session

# No stored version has it.
_LOCAL = -1


@dataclass(frozen=True)
class _WithFiles(Registry):
    # By digest.
    files: dict[str, Path] = field(default_factory=dict)

    def path_of(self, digest: str, key: str) -> Path:
        return self.files.get(digest) or super().path_of(digest, key)


def try_pipeline(
    registry: Registry,
    connection: Connection,
    pipeline: str,
    given: Mapping[str, Path | Version],
    output: Path,
    encoding: str | None = None,
) -> dict[str, Any]:
    """`given` stands in for the latest versions, by asset. Of the others it takes what a run would.

    The `outcome` is `published`, `held`, `failed`, or `withheld` if a run would leave out what is given.
    """
    config = FeedSettings.of(registry.config)
    if pipeline not in config.pipelines or config.pipelines[pipeline].kind != "schedule":
        names = ", ".join(name for name, one in config.pipelines.items() if one.kind == "schedule") or "none"
        raise RefusedError(f"There is no schedule pipeline {pipeline}. Those that can be tried are: {names}.")
    feed, trial = SchedulePipeline(dag_id(pipeline), config), _WithFiles(**vars(registry))
    if unknown := sorted(given.keys() - feed.input_assets):
        raise RefusedError(f"{pipeline} does not read {unknown[0]}. Its inputs are: {', '.join(feed.input_assets)}.")
    versions = {key: version for key in feed.input_assets if (version := catalog.latest_version(connection, key))}
    for key, one in given.items():
        versions[key] = (
            _as_version(trial, key, one, encoding, versions.get(key))
            if isinstance(one, Path)
            else replace(one, asset=key)
        )
    run = pipeline_runs.read_slots(connection, config, pipeline)
    slots = {
        slot: {key: versions[key].id if key in versions else None for key in keys} for slot, keys in run.slots.items()
    }
    pipeline_runs.require_ready(config, replace(run, slots=slots))

    head = generations.head(connection, feed.name)
    served, notes = head.generation, Notes()
    latest = {key: Source.of(one, config.asset(key)) for key, one in versions.items()}
    intent = planning.choose(connection, feed.name, head, latest, {})
    chosen = intent.sources | {key: latest[key] for key in given}
    versions = {
        key: versions[key] if one == latest[key] else catalog.get_version(connection, key, one.version)
        for key, one in chosen.items()
    }
    standing = " ".join(planning.standing(feed.name, replace(head, withheld=intent.withheld)).values())
    if intent.withheld:
        notes.findings.append(Finding("warning", "withheld", standing))
    inputs = {key: str(given[key]) if one.id == _LOCAL else one.id for key, one in versions.items()}
    result: dict[str, Any] = {"pipeline": pipeline, "inputs": inputs, "outcome": "failed", "error": None, "diff": None}
    bound = config.pipelines[pipeline].bound("schedule")
    sources = with_skipped(connection, config, head, chosen, bound)
    try:
        with duck_session(registry.home) as duck:
            record, payloads = building.build(
                trial, connection, pipeline, duck, notes, served, versions, sources, clock.now()
            )
            shutil.move(payloads[0].path, output)
    except RefusedError as error:
        result["error"] = str(error)
    else:
        notes.findings[:0] = checks.compare(feed.measures(record), feed.measures(served.record) if served else ())
        result["outcome"] = "held" if any(finding.level == "error" for finding in notes.findings) else "published"
        if given.keys() & intent.withheld:
            result["outcome"] = "withheld"
        with suppress(NoVersionError):
            served_side = side_named(registry, output_key(pipeline))
            result["diff"] = compare_feeds(served_side, Side("this trial", output, PLAINLY))
    return result | {"findings": [asdict(finding) for finding in notes.findings], "report": notes.report}


def _as_version(registry: _WithFiles, key: str, path: Path, encoding: str | None, latest: Version | None) -> Version:
    """It is judged as a push would be."""
    payload, asset = Payload.of(path), registry.config.asset(key)
    encoding = required_encoding(encoding)
    try:
        facts = inspect(registry, key, payload, Reading(encoding or asset.encoding, asset.feed_path), latest)
    except BadInputError as error:
        raise BadInputError(f"{key}: {error}") from None
    registry.files[payload.digest] = path
    return Version(_LOCAL, key, payload.digest, payload.size, clock.now(), facts | {"pushed_encoding": encoding})
