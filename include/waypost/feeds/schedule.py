"""One run of a schedule pipeline: merge, correct, remove, the user's steps, check, and publish."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from waypost.config import PipelineConfig
from waypost.config.wiring import ID_MAP, output_key
from waypost.errors import BadInputError, RefusedError
from waypost.feeds import integrity, merge, renaming
from waypost.feeds.corrections import apply_overrides
from waypost.feeds.inputs import all_slot_files, slot_files
from waypost.feeds.removal import remove
from waypost.feeds.steps import ScheduleFeed, run_steps
from waypost.feeds.tables import Tables
from waypost.gtfs import spec
from waypost.gtfs.overrides import TABLE_OF_FORMAT, read_overrides
from waypost.gtfs.reader import open_feed
from waypost.gtfs.writer import write_zip
from waypost.registry import runs
from waypost.registry.context import Registry
from waypost.registry.runs import Output, Run
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.store.duck import Duck, duck_session, literal, quoted

log = logging.getLogger(__name__)

Report = dict[str, Any]
# The kinds that realtime feeds mention.
_MAPPED_KINDS = ("agency", "route", "trip", "stop", "shape")


def run_schedule(registry: Registry, connection: Connection, run: Run) -> Run:
    """Calling it again for a run that has published changes nothing."""
    if run.state == "succeeded":
        return run
    runs.require_newest(connection, run)
    if {(slot, key) for slot in run.slots for key in run.slots[slot]} != {
        (binding.slot, binding.asset) for binding in registry.config.wiring.bindings[run.pipeline]
    }:
        raise RefusedError("The slots changed after the snapshot. Clear take_snapshot with its downstream tasks.")
    report: Report = {}
    with duck_session(registry.home) as duck:
        try:
            outputs = _build(registry, connection, run, duck, report)
        except RefusedError as error:
            runs.fail(connection, run, str(error), report)
            raise
        return runs.publish(registry, connection, run, outputs, report)


def _build(registry: Registry, connection: Connection, run: Run, duck: Duck, report: Report) -> dict[str, Output]:
    pipeline = registry.config.pipelines[run.pipeline]
    feeds = slot_files(registry, connection, run, "schedule")
    tables, warnings = Tables(duck, "main"), []
    sources = {
        key: Tables(duck, f"feed{number}") if pipeline.renames_ids else tables for number, key in enumerate(feeds)
    }
    with ExitStack() as opened:
        for key, path in feeds.items():
            try:
                feed = opened.enter_context(open_feed(path, registry.config.asset(key).feed_path))
                warnings += [f"{key}: {warning}" for warning in sources[key].load(feed)]
            except BadInputError as error:
                raise BadInputError(f"{key}: {error}") from None
        prefixes = merge.default_prefixes(pipeline.bound("schedule"))
        if len(sources) > 1:
            merge.name_agencies(sources, prefixes)
        renaming.list_ids(duck, list(sources.values()))
        if pipeline.renames_ids:
            report["merge"] = merge.merge(tables, sources, prefixes, pipeline.id_prefixes)
            for source in sources.values():
                duck.execute(f"DROP SCHEMA {source.schema} CASCADE")

        for slot, table in TABLE_OF_FORMAT.items():
            for key, path in slot_files(registry, connection, run, slot).items():
                applied = report.setdefault(slot, {})[key] = apply_overrides(tables, read_overrides(path, table))
                warnings += _unmatched(key, table, applied["unmatched"])
        if pipeline.remove_routes or pipeline.remove_stops:
            removed = report["removed"] = remove(tables, pipeline.remove_routes, pipeline.remove_stops)
            for table in ("routes", "stops"):
                warnings += _unmatched(f"remove_{table}", table, removed[f"unmatched_{table}"])
        id_map = _write_id_map(tables, list(sources))
        if pipeline.steps:
            report["steps"] = _run_steps(tables, pipeline, all_slot_files(registry, connection, run))

        findings = integrity.check(tables)
        report["integrity_errors"], report["warnings"] = findings.errors, warnings + findings.warnings
        for warning in (*findings.errors, *report["warnings"]):
            log.warning("%s", warning)
        if findings.errors and pipeline.integrity == "fail":
            raise BadInputError(f"The feed fails its integrity check. {' '.join(findings.errors[:3])}")
        report["rows"] = {table: tables.count(table) for table in tables.columns()}
        write_zip(dict(tables.members()), duck.scratch / "feed.zip")
    return {
        output_key(run.pipeline): Output(Payload.of(duck.scratch / "feed.zip")),
        output_key(run.pipeline, ID_MAP): Output(Payload.of(id_map)),
    }


def _unmatched(source: str, table: str, keys: list[str]) -> list[str]:
    return [f"{source}: {len(keys):,} ids match nothing in {table}.txt: {', '.join(keys[:20])}."] if keys else []


def _write_id_map(tables: Tables, feeds: list[str]) -> Path:
    """The ids that are published under another name, or not at all."""
    path = tables.duck.scratch / "id_map.csv"
    kept = " UNION ALL ".join(f"SELECT '{kind}' AS kind, id FROM {tables.defined(kind)}" for kind in _MAPPED_KINDS)
    tables.duck.execute(f"CREATE TABLE work.kept AS {kept}")
    tables.duck.run("feeds/id_map", feeds=feeds, kinds=list(_MAPPED_KINDS))
    tables.duck.execute(f"COPY work.id_map TO {literal(path)}")
    return path


def _run_steps(tables: Tables, pipeline: PipelineConfig, slots: dict[str, list[Path]]) -> dict[str, str]:
    def checksums() -> dict[str, object]:
        return {
            table: (columns, tables.duck.execute(f"SELECT sum(hash(t)), count(*) FROM {tables.name(table)} AS t"))
            for table, columns in tables.columns().items()
        }

    before = checksums()
    said = run_steps(pipeline.steps, ScheduleFeed(tables.duck.connection, slots))
    for table, checksum in checksums().items():
        if checksum != before.get(table):
            tables.originals.pop(table, None)
            # A step may leave rows in any order and of any type, and the zip must come out the same each time.
            columns = tables.columns()[table]
            key = [name for name in spec.TABLES[table].key if name in columns] if table in spec.TABLES else []
            order = [f"try_cast({name} AS DOUBLE)" if name in spec.NUMBERS else quoted(name) for name in key]
            tables.duck.execute(
                f"CREATE OR REPLACE TABLE {tables.name(table)} AS SELECT nullif(COLUMNS(*)::VARCHAR, '') AS '\\0'"
                f" FROM {tables.name(table)} ORDER BY {', '.join([*order, *map(quoted, columns)])}"
            )
    return said
