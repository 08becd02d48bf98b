"""Building a schedule: merge, correct, remove, the user's steps, and the integrity check."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from waypost.config import PipelineConfig
from waypost.config.wiring import ID_MAP, output_key
from waypost.errors import BadInputError
from waypost.feeds import integrity, merge, renaming
from waypost.feeds.corrections import apply_overrides
from waypost.feeds.profiles import Profile, profile_of
from waypost.feeds.removal import remove
from waypost.feeds.steps import ScheduleFeed, run_steps
from waypost.feeds.tables import FeedTables
from waypost.gtfs import spec
from waypost.gtfs.overrides import TABLE_OF_FORMAT, read_overrides
from waypost.gtfs.reader import open_feed
from waypost.gtfs.writer import write_zip
from waypost.lifecycle.checks import Finding
from waypost.registry.context import Registry
from waypost.registry.pipeline_runs import PipelineRun, all_slot_files, slot_files
from waypost.store.database import Connection
from waypost.store.duck import Duck, literal, quoted

log = logging.getLogger(__name__)

# The kinds that realtime feeds mention.
_MAPPED_KINDS = ("agency", "route", "trip", "stop", "shape")
_EXAMPLES = 20


@dataclass
class Notes:
    """What is learnt on the way, which a run that fails keeps too."""

    report: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    profiles: dict[str, Profile] = field(default_factory=dict)

    def unmatched(self, source: str, table: str, keys: list[str]) -> None:
        if keys:
            message = f"{source}: {len(keys):,} ids match nothing in {table}.txt: {', '.join(keys[:_EXAMPLES])}."
            self.findings.append(Finding("warning", "unmatched_ids", message, len(keys), keys[:_EXAMPLES]))


def build_schedule(
    registry: Registry, connection: Connection, run: PipelineRun, duck: Duck, notes: Notes
) -> dict[str, Path]:
    """Returns the file of each output."""
    pipeline, report = registry.config.pipelines[run.pipeline], notes.report
    feeds, tables = slot_files(registry, connection, run, "schedule"), FeedTables(duck, "main")
    sources = {
        key: FeedTables(duck, f"feed{number}") if pipeline.renames_ids else tables for number, key in enumerate(feeds)
    }
    with ExitStack() as opened:
        for key, path in feeds.items():
            try:
                feed = opened.enter_context(open_feed(path, registry.config.asset(key).feed_path))
                notes.findings += [Finding("warning", "csv", f"{key}: {text}") for text in sources[key].load(feed)]
            except BadInputError as error:
                raise BadInputError(f"{key}: {error}") from None
            notes.profiles[key] = profile_of(sources[key])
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
                notes.unmatched(key, table, applied["unmatched"])
        if pipeline.remove_routes or pipeline.remove_stops:
            removed = report["removed"] = remove(tables, pipeline.remove_routes, pipeline.remove_stops)
            for table in ("routes", "stops"):
                notes.unmatched(f"remove_{table}", table, removed[f"unmatched_{table}"])
        id_map = _write_id_map(tables, list(sources))
        if pipeline.steps:
            report["steps"] = _run_steps(tables, pipeline, all_slot_files(registry, connection, run))

        errors, warnings = integrity.check(tables)
        report["integrity_errors"], report["warnings"] = errors, [found.message for found in notes.findings] + warnings
        notes.findings += [Finding("warning", "integrity", text) for text in (*errors, *warnings)]
        for finding in notes.findings:
            log.warning("%s", finding.message)
        if errors and pipeline.integrity == "fail":
            raise BadInputError(f"The feed fails its integrity check. {' '.join(errors[:3])}")
        report["rows"] = {table: tables.count(table) for table in tables.columns()}
        write_zip(dict(tables.members()), duck.scratch / "feed.zip")
    return {output_key(run.pipeline): duck.scratch / "feed.zip", output_key(run.pipeline, ID_MAP): id_map}


def _write_id_map(tables: FeedTables, feeds: list[str]) -> Path:
    """The ids that are published under another name, or not at all."""
    path = tables.duck.scratch / "id_map.csv"
    kept = " UNION ALL ".join(f"SELECT '{kind}' AS kind, id FROM {tables.defined(kind)}" for kind in _MAPPED_KINDS)
    tables.duck.execute(f"CREATE TABLE work.kept AS {kept}")
    tables.duck.run("feeds/id_map", feeds=feeds, kinds=list(_MAPPED_KINDS))
    tables.duck.execute(f"COPY work.id_map TO {literal(path)}")
    return path


def _run_steps(tables: FeedTables, pipeline: PipelineConfig, slots: dict[str, list[Path]]) -> dict[str, str]:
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
