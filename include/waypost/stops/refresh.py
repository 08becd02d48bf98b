"""The steps between a plan and its publication. Each can be run again, and none needs Airflow."""

import logging
from dataclasses import dataclass

from waypost import clock
from waypost.paths import Home
from waypost.stops import tables
from waypost.stops.build import Build, artifacts_in
from waypost.stops.record import Record
from waypost.stops.reporting import build_of, write_data_meta, write_gtfs_atlas_stats
from waypost.stops.sources import refuse_shrinkage
from waypost.store import generations
from waypost.store.artifacts import Artifact
from waypost.store.database import Connection, Database
from waypost.store.duck import duck_session
from waypost.store.generations import Generation
from waypost.store.layout import Table
from waypost.store.retention import retire
from waypost.store.staging import stage
from waypost.store.validation import check_references

log = logging.getLogger(__name__)

Receipt = dict[str, int]


@dataclass(frozen=True)
class Refresh:
    """One planned generation on its way to being published."""

    database: Database
    home: Home
    generation_id: int

    def prepare_static_tables(self) -> Receipt:
        """Compute, load or reuse the 7 static tables, as the run type says."""
        with self.database.connect() as connection:
            if not (generation := self._unpublished(connection)):
                return {}
            record = Record.of(generation)
            build = build_of(self.home, record)
            official = build.official()
            _complete_record(record, build, official)
            if generation.predecessor and not record.allow_shrink:
                _refuse_shrinkage(record, Record.of(generations.get(connection, generation.predecessor)))
            generations.update_record(connection, generation, record.model_dump(mode="json"))
            if record.run_type == "complete":
                write_gtfs_atlas_stats(self.home, record)
            generations.reuse(connection, generation, record.tables_reused)
        return self._stage([official], tables.STATIC)

    def match_stops(self) -> Receipt:
        if not (build := self._build()):
            return {}
        facts = build.matches().facts
        log.info("%(matched)d of %(platforms)d platforms matched, %(problems)d problems", facts)
        return facts

    def link_routes(self) -> Receipt:
        if not (build := self._build()):
            return {}
        facts = build.lines().facts
        log.info("%(lines)d lines and %(itineraries)d itineraries linked", facts)
        return facts

    def load_dynamic_tables(self) -> Receipt:
        if not (build := self._build()):
            return {}
        results = build.results()
        with duck_session(self.home) as duck:
            for artifact in results:
                artifact.attach(duck)
            check_references(duck, tables.LAYOUT)
        return self._stage(results, tables.DYNAMIC)

    def publish(self) -> Record:
        with self.database.connect() as connection:
            published = generations.publish(connection, tables.LAYOUT, self.generation_id)
            write_data_meta(connection, self.home)
        log.info("Generation %d is published", self.generation_id)
        return Record.of(published)

    def _unpublished(self, connection: Connection) -> Generation | None:
        generation = generations.get(connection, self.generation_id)
        if generation.published_at:
            log.info("Generation %d was published already, so there is nothing to redo.", generation.id)
            return None
        generations.require_current(connection, generation)
        return generation

    def _build(self) -> Build | None:
        with self.database.connect() as connection:
            generation = self._unpublished(connection)
        return build_of(self.home, Record.of(generation)) if generation else None

    def _stage(self, artifacts: list[Artifact], wanted: tuple[Table, ...]) -> Receipt:
        names = tables.names(wanted)
        files = {name: artifact.file(name) for artifact in artifacts for name in artifact.tables if name in names}
        rows = stage(self.database, tables.LAYOUT, self.generation_id, files)
        log.info(
            "%d tables loaded with %s rows, %d already in place",
            len(rows),
            f"{sum(rows.values()):,}",
            len(files) - len(rows),
        )
        return rows


def retire_old(database: Database, home: Home) -> list[int]:
    """Drop the tables and artifacts of generations that can no longer be served."""

    def artifact_names(owners: list[Generation]) -> set[str]:
        return {name for owner in owners for name in Record.of(owner).artifacts.values()}

    with database.connect() as connection:
        retired = retire(connection, tables.LAYOUT)
        kept = generations.generations_of(connection, "stops")
    artifacts_in(home).prune(keep=artifact_names(kept), superseded=artifact_names(retired))
    return [generation.id for generation in retired]


def _complete_record(record: Record, build: Build, official: Artifact) -> None:
    for role, source in record.sources.items():
        source.counts = build.source(role).facts["counts"]
    record.valid_until = build.valid_until
    record.artifacts = build.names
    record.facts = official.facts
    record.preprocessed_at = record.preprocessed_at or clock.now()


def _refuse_shrinkage(record: Record, published: Record) -> None:
    """The fetch checked this too, but a rollback or another run's allow_shrink may have come between."""
    for role, source in record.sources.items():
        refuse_shrinkage(source.counts, published.sources[role].counts, source.asset)
    refuse_shrinkage(record.facts["counts"], published.facts["counts"], "The area within the border")
