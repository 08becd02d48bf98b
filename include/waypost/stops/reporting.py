"""Statistics and the files under `data/`. The files always describe what is published, whichever run writes them."""

import logging
from datetime import date, datetime

from waypost import clock
from waypost.config import Config
from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.stats import history
from waypost.stats.export import export_stats, exporting, read_stats, write_stats
from waypost.stops import metadata
from waypost.stops.build import Build
from waypost.stops.changes import changes_since_predecessor
from waypost.stops.record import Record
from waypost.stops.sources import held_sources
from waypost.stops.statistics import compute_blocks, recount
from waypost.store import generations
from waypost.store.bucket import write_shared_file
from waypost.store.database import Connection, snapshot
from waypost.store.duck import duck_session
from waypost.store.files import as_json
from waypost.store.generations import Generation

log = logging.getLogger(__name__)


def build_of(home: Home, record: Record) -> Build:
    digests = {role: source.digest for role, source in record.sources.items()}
    return Build(home, digests, record.day, record.border_tolerance_metres)


def write_gtfs_atlas_stats(home: Home, record: Record) -> None:
    write_shared_file(home, "data/gtfs_atlas_stats.json", as_json(record.facts["gtfs_atlas"]))


def write_data_meta(connection: Connection, home: Home) -> None:
    with exporting(connection):
        if published := generations.head(connection, "stops").generation:
            record = Record.of(published)
            write_shared_file(home, "data/data_meta.json", as_json(metadata.data_meta(record, published.published_at)))
            write_gtfs_atlas_stats(home, record)


def export_statistics(connection: Connection, home: Home, generation_id: int) -> None:
    """Keep this generation's statistics, and export those of the head, which a newer run may have moved."""
    published = generations.head(connection, "stops").generation
    for generation in filter(None, (generations.get(connection, generation_id), published)):
        if generation.published_at and not history.has_entry(connection, generation.id):
            _keep_statistics(connection, home, generation)
    write_data_meta(connection, home)
    export_stats(connection, home)


def regenerate(connection: Connection, home: Home) -> None:
    """Count `summary` and `problems` again from the served tables, which someone may have edited."""
    with exporting(connection):
        with snapshot(connection):
            published = generations.head(connection, "stops").generation
            if published is None:
                raise RefusedError("No stops are published, so there is nothing to count. Run stops_refresh.")
            blocks = recount(connection, home)
        history.amend(connection, published.id, blocks)
        kept = read_stats(home) or history.published_document(connection)
        write_stats(home, kept | blocks | {"generated_at": clock.iso(clock.now())})


def replay(connection: Connection, home: Home, config: Config, run_id: str, day: date) -> bool:
    """Add the statistics of the versions held at the end of `day` to the history. False if there were none."""
    sources = held_sources(connection, config, before=clock.end_of(day))
    if absent := [key for role, key in config.stops.asset_keys.items() if role not in sources]:
        log.warning("Nothing to replay: no version of %s was held on %s.", ", ".join(absent), day)
        return False
    record = Record(
        run_type="complete",
        reason="replay",
        explanation=f"The versions held on {day}.",
        day=day,
        border_tolerance_metres=config.stops.border_tolerance_m,
        sources=sources,
        tables_rewritten=[],
        tables_reused=[],
        preprocessed_at=sources["atlas"].fetched_at,
    )
    record.facts = build_of(home, record).official().facts
    history.add(connection, _entry(home, record, run_id, None, None))
    log.info("The statistics of %s are in waypost.statistics", day)
    return True


def _keep_statistics(connection: Connection, home: Home, generation: Generation) -> None:
    record = Record.of(generation)
    entry = _entry(home, record, generation.run_id, generation.id, generation.published_at)
    entry.document["changes"] = changes_since_predecessor(connection, generation)
    history.add(connection, entry)


def _entry(
    home: Home, record: Record, run_id: str, generation_id: int | None, published_at: datetime | None
) -> history.Entry:
    with duck_session(home) as duck:
        for artifact in build_of(home, record).results():
            artifact.attach(duck)
        blocks = compute_blocks(duck)
    computed_at = clock.now()
    document = metadata.statistics_header(record, published_at, computed_at) | blocks
    return history.Entry("stops", run_id, record.day, generation_id, computed_at, document)
