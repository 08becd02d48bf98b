"""Building a schedule: merge, correct, remove, the user's steps, and the checks."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waypost.errors import BadInputError, RefusedError
from waypost.feeds import integrity, merge, naming
from waypost.feeds.corrections import apply_overrides, apply_removals
from waypost.feeds.intake import Intake
from waypost.feeds.meanings import Feeds, Meanings
from waypost.feeds.naming import Vendor
from waypost.feeds.notes import Notes
from waypost.feeds.overlaps import settle_overlaps
from waypost.feeds.seasons import Season, as_season, served_source
from waypost.feeds.sections import PipelineConfig, default_prefixes
from waypost.feeds.settings import FeedSettings
from waypost.feeds.shelf import Shelf
from waypost.feeds.table_steps import run_on_tables
from waypost.feeds.tables import FeedTables
from waypost.feeds.validating import Validation
from waypost.formats.gtfs import ids, spec
from waypost.formats.gtfs.overrides import TABLE_OF_FORMAT, read_overrides
from waypost.formats.gtfs.writer import write_zip
from waypost.lifecycle.checks import Finding
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Source
from waypost.registry import catalog
from waypost.registry.catalog import Version
from waypost.registry.context import Registry
from waypost.store.database import Connection, scalar
from waypost.store.duck import Duck, literal

log = logging.getLogger(__name__)

_COUNTED = ("trips", "stop_times", "stops", "routes")
_LEDGER_LOST = Finding("error", "ledger_lost", "The ledger of ids is lost, so some ids may have changed. Compare them.")


@dataclass
class Built:
    feed: Path
    id_map: Path
    ledger: Path | None
    # What realtime needs to know of each feed in a merge.
    vendors: dict[str, dict[str, object]]
    # The rows that went into the merge, the corrections and the steps.
    given_rows: dict[str, int]
    # What the corrections are about, for the record.
    meanings: dict[str, Any]


@dataclass
class ScheduleBuilder:
    registry: Registry
    connection: Connection
    name: str
    # By asset. An optional one may have none.
    versions: Mapping[str, Version]
    shelf: Shelf
    notes: Notes
    # By asset, in the order of the merge.
    intakes: Mapping[str, Intake]
    served: Generation | None

    @property
    def duck(self) -> Duck:
        return self.shelf.duck

    @property
    def pipeline(self) -> PipelineConfig:
        return FeedSettings.of(self.registry.config).pipelines[self.name]

    def build(self, served_feeds: Sequence[Source]) -> Built:
        """`served_feeds` are those that the served output was built from."""
        pipeline, notes, duck = self.pipeline, self.notes, self.duck
        validation = Validation(self.registry, pipeline.validator_memory_gb, duck.scratch, notes)
        with self.shelf.opened:
            sources = self._take_in(validation)
            is_clipped = settle_overlaps(sources, {key: one.service for key, one in self.intakes.items()}, notes)
            given = {table: sum(one.count(table) for one in sources.values()) for table in _COUNTED}
            tables = next(iter(sources.values()))
            tables.take_over()
            vendors = self._merge(sources, served_feeds)
            meanings = self._correct(tables, bool(vendors))
            id_map = _write_id_map(tables, list(sources))
            if pipeline.steps:
                slots = {
                    slot: [self.registry.file_of(one)[0] for one in self._versions(slot)] for slot in pipeline.slots
                }
                notes.report["steps"] = run_on_tables(pipeline, slots, tables)

            errors, warnings = integrity.check(tables)
            if errors and len(sources) > 1:
                errors = integrity.with_feeds_named(errors, self._as_they_came())
            # Written anew, such a row would lose its last values, and keep the others in the wrong columns.
            errors += [
                f"{key}: {text}" if len(sources) > 1 else text
                for key, source in sources.items()
                for table, text in source.long_rows.items()
                if table in spec.TABLES and table not in tables.originals
            ]
            notes.report["integrity_errors"] = errors
            earlier = [found.message for found in notes.findings if found.level == "warning"]
            notes.report["warnings"] = [*earlier, *warnings]
            notes.findings += [Finding("warning", "integrity", text) for text in (*errors, *warnings)]
            self._require_none("The feed fails its integrity check.", errors)
            is_edited = pipeline.removals or pipeline.steps or notes.report.keys() & TABLE_OF_FORMAT.keys()
            is_input = not (vendors or is_edited or is_clipped or len(validation.inputs) > 1)
            files = dict(tables.members())
            self._require_none("The pipeline has made the feed invalid.", validation.judge(files, is_input))
            for finding in notes.findings:
                log.warning("%s", finding.message)
            notes.report["rows"] = {table: tables.count(table) for table in tables.columns()}
            write_zip(files, duck.scratch / "feed.zip")
        told = {
            one.key: {"prefix": one.prefix, "is_always_prefixed": one.is_always_prefixed, "is_partial": one.is_partial}
            for one in vendors
        }
        return Built(
            duck.scratch / "feed.zip", id_map, naming.write_ledger(duck) if vendors else None, told, given, meanings
        )

    def _take_in(self, validation: Validation) -> dict[str, FeedTables]:
        """Each input's tables, with the versions that serve joined."""
        shelf, notes, sources = self.shelf, self.notes, {}
        shelf.load_all([season for intake in self.intakes.values() for season in intake.seasons])
        for key, intake in self.intakes.items():
            intake.settle()
            notes.profiles[key] = intake.profile
            for season in intake.seasons:
                loaded, is_latest = shelf.load(season), season.name == intake.latest.name
                notes.findings += [
                    one for one in loaded.findings if is_latest and (intake.is_new or one.level != "error")
                ]
                validation.add_input(key if is_latest else season.name, season, loaded.tables)
            notes.findings += intake.findings(notes.profiles[key])
            sources[key] = intake.joined(self.pipeline.prefix_of(key), notes)
        return sources

    def _as_they_came(self) -> dict[str, FeedTables]:
        """The merge has used up the first reading of each input."""
        return {key: self.shelf.load_apart(intake.latest).tables for key, intake in self.intakes.items()}

    def _versions(self, slot: str) -> list[Version]:
        return [self.versions[key] for key in self.pipeline.bound(slot) if key in self.versions]

    def _merge(self, sources: dict[str, FeedTables], served_feeds: Sequence[Source]) -> list[Vendor]:
        """A feed that is left alone goes on with the ids that it had in the merge."""
        config, duck = self.registry.config, self.duck
        ledger = scalar(self.connection, "SELECT digest FROM waypost.id_ledgers WHERE pipeline = %s", (self.name,))
        former_keys = {key: former for key in sources if (former := config.asset(key).formerly)}
        if ledger and self.registry.blobs.is_intact(ledger):
            naming.read_ledger(duck, self.registry.blobs.intact_path(ledger, "the ledger of ids"), former_keys)
        elif not (ledger or self.pipeline.renames_ids):
            naming.keep_all(next(iter(sources.values())), bool(self.pipeline.removals))
            return []
        else:
            self._adopt_served_ids(served_feeds, {former: key for key, former in former_keys.items()})
            if ledger:
                self.notes.findings.append(_LEDGER_LOST)
        vendors = self._as_vendors(sources)
        self.notes.report["merge"] = merge.merge(vendors, self.notes)
        return vendors

    def _adopt_served_ids(self, served_feeds: Sequence[Source], new_keys: dict[str, str]) -> None:
        """Before there is a ledger, what is served has the names that its feeds would get by themselves."""
        order, sources = self.pipeline.bound("schedule"), {}
        by_key = {new_keys.get(version.asset, version.asset): version for version in served_feeds}
        for key in sorted(by_key, key=[*order, *by_key].index):
            # One that is lost or no longer readable has no ids to keep.
            with suppress(RefusedError):
                sources[key] = self.shelf.load_apart(by_key[key]).tables
        if sources:
            naming.assign(self.duck, self._as_vendors(sources), joins_zones=False)
        for tables in sources.values():
            self.duck.execute(f"DROP SCHEMA {tables.schema} CASCADE")

    def _as_vendors(self, sources: dict[str, FeedTables]) -> list[Vendor]:
        assets = self.registry.config.wiring.assets
        prefixes = default_prefixes(list(sources)) | default_prefixes(self.pipeline.bound("schedule"))
        partial = {key: assets[key].partial for key in sources if key in assets}
        return merge.as_vendors(sources, prefixes, self.pipeline.id_prefixes, partial)

    def _correct(self, tables: FeedTables, is_merged: bool) -> dict[str, Any]:
        report, config = self.notes.report, self.registry.config
        current = {key: intake.source.serving for key, intake in self.intakes.items()}
        served = {key: intake.served.serving for key, intake in self.intakes.items() if intake.served}
        keys = {
            former: key
            for key in self.versions
            if (former := config.asset(key).formerly) and former not in self.versions
        }
        record = self.served.record if self.served else {}
        meanings = Meanings(self.duck, self.registry.path_of, current, served, record, keys, is_merged)
        for slot, table in TABLE_OF_FORMAT.items():
            for version in self._versions(slot):
                (path, reading), key, earlier = self.registry.file_of(version), version.asset, {}
                overrides = read_overrides(path, table, reading)
                with suppress(RefusedError):
                    if before := served_source(config, self.served, key):
                        earlier = read_overrides(self.registry.path_of(before.digest, key), table, before.reading).rows
                at_arrival = current | self._feeds_before(version, served)
                applied = apply_overrides(tables, meanings, self.notes, key, overrides, earlier, at_arrival)
                report.setdefault(slot, {})[key] = applied
        if self.pipeline.removals:
            report["removed"] = apply_removals(tables, meanings, self.notes, self.pipeline.removals)
        return meanings.for_record()

    def _feeds_before(self, correction: Version, served: Feeds) -> dict[str, Sequence[Season]]:
        """The feeds whose latest version came after a correction, as they were when it arrived."""
        found: dict[str, Sequence[Season]] = {}
        for key in (key for key in self.intakes if self.versions[key].created_at > correction.created_at):
            with suppress(RefusedError):
                found[key] = served.get(key) or [
                    as_season(
                        Source.of(
                            catalog.find_version(self.connection, key, at=correction.created_at),
                            self.registry.config.asset(key),
                        )
                    )
                ]
        return found

    def _require_none(self, what: str, errors: list[str]) -> None:
        if errors and self.pipeline.integrity == "fail":
            raise BadInputError(f"{what} {' '.join(errors[:3])}")


def _write_id_map(tables: FeedTables, feeds: list[str]) -> Path:
    """The ids that are published under another name, or not at all."""
    path = tables.duck.scratch / "id_map.csv"
    kept = " UNION ALL ".join(f"SELECT '{kind}' AS kind, id FROM {tables.defined(kind)}" for kind in ids.IN_REALTIME)
    tables.duck.set(feeds=feeds, kinds=list(ids.IN_REALTIME))
    tables.duck.execute(f"COPY ({tables.sql('feeds/id_map', kept=kept)}) TO {literal(path)}")
    return path
