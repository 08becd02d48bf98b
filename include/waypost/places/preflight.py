"""Plan a refresh: the partitions to read, delta or snapshot, and whether there is room."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from waypost.config import PlacesConfig
from waypost.errors import MissingError, RefusedError
from waypost.paths import Home
from waypost.places import building, held
from waypost.places.area import Area
from waypost.places.capacity import Need, require_capacity
from waypost.places.catalog import read_release
from waypost.places.changelog import read_changelog, require_no_gap
from waypost.places.contract import Contract, NeedsSnapshotError, Partition
from waypost.places.derived import amending, osm_features, search
from waypost.places.derived.plan import Derived, settings_of
from waypost.places.discovery import NothingToDo, Options, Target, nothing_to_do
from waypost.places.parquet_files import OpenFile, refetching
from waypost.places.releases import File
from waypost.places.rows import read_rows
from waypost.places.schema import added_columns, schema_fingerprint
from waypost.places.tables import HASHED, LAYOUT, ensure_views
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.duck import duck_session
from waypost.store.generations import Generation

log = logging.getLogger(__name__)

_PARALLEL_REQUESTS = 8
_SAMPLED_ROW_GROUPS, _SAMPLED_ROWS = 6, 2000
# Airflow maps a task at most this many times, by default.
_MAX_PARTITIONS = 1024


@dataclass(frozen=True)
class _Footer:
    file: File
    schema: pa.Schema
    row_groups: dict[int, int]


def plan(
    connection: Connection, home: Home, config: PlacesConfig, options: Options, target: Target, run_id: str
) -> Generation | NothingToDo:
    started = time.monotonic()
    ensure_views(connection)
    search.ensure_objects(connection)
    area, head = Area.configured(config), generations.head(connection, "places")
    derived = Derived(settings=settings_of(config), rebuild=options.rebuild_derived)
    sources = {"osm": osm_features.held_source(connection, config.osm)} if config.osm else {}
    damage = None
    if idle := nothing_to_do(connection, head.generation, target.release, area, options):
        try:
            return amending.plan(connection, home, config, head, idle, derived, sources, run_id)
        except NeedsSnapshotError as cause:
            if idle.reason != "unchanged":
                return idle
            damage = cause
    contract, rows = _survey(config, target, area, head.generation)
    contract.derived, contract.sources = derived, sources
    if earlier := building.resumable(connection, head, contract, options.force_snapshot):
        log.info("Resuming generation %d, which the run %s began.", earlier.id, earlier.run_id)
        return earlier

    written = dict.fromkeys(HASHED, 1.0)
    try:
        if damage:
            raise damage
        predecessor = _require_delta_is_possible(connection, head.generation, contract, options, target)
        written |= _plan_delta(home, config, area, contract, predecessor)
    except NeedsSnapshotError as cause:
        contract.fall_back(cause)
    require_capacity(connection, home, config, Need.of(rows, written | dict.fromkeys(derived.settings, 1.0)))
    contract.timings["preflight"] = round(time.monotonic() - started, 3)
    return building.begin(connection, head, run_id, contract)


def _survey(config: PlacesConfig, target: Target, area: Area, head: Generation | None) -> tuple[Contract, int]:
    """A contract for a delta, and at most how many rows it has."""

    def footer(file: File) -> _Footer:
        opened = refetching(partial(OpenFile.open, file))
        return _Footer(file, opened.parquet.schema_arrow, opened.row_groups_in(area))

    try:
        release = read_release(target.location, area)
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            footers = list(pool.map(footer, release.files))
    except MissingError as error:
        raise RefusedError(f"The release {target.release} has expired or is incomplete. {error}") from None
    partitions = [partition for one in footers for partition in _partitions(one, config.partition_rows)]
    if not partitions:
        raise RefusedError(f"The release {target.release} has no place in the area. Is it west, south, east, north?")
    if len(partitions) > _MAX_PARTITIONS:
        raise RefusedError(
            f"The area makes {len(partitions)} partitions, of at most {_MAX_PARTITIONS}. Raise partition_rows."
        )
    contract = Contract(
        release=target.release,
        predecessor=Contract.of(head).release if head else None,
        mode="delta",
        changelog=config.changelog,
        schema_version=release.schema_version,
        schema_fingerprint=schema_fingerprint(one.schema for one in footers),
        added_columns={name: kind for one in footers for name, kind in added_columns(one.schema).items()},
        area=area.description,
        area_fingerprint=area.fingerprint,
        partitions=partitions,
        partition_rows=config.partition_rows,
    )
    return contract, sum(sum(one.row_groups.values()) for one in footers)


def _partitions(footer: _Footer, most_rows: int) -> Iterator[Partition]:
    groups: list[list[int]] = []
    rows = most_rows
    for nth, size in footer.row_groups.items():
        if rows + size > most_rows:
            groups.append([])
            rows = 0
        groups[-1].append(nth)
        rows += size
    file = footer.file
    return (Partition(file=file.location, file_rows=file.rows, file_size=file.size, row_groups=some) for some in groups)


def _require_delta_is_possible(
    connection: Connection, head: Generation | None, contract: Contract, options: Options, target: Target
) -> Contract:
    """Returns the predecessor's contract."""
    if options.force_snapshot:
        raise NeedsSnapshotError("forced", "The run was triggered with force_snapshot.")
    if head is None:
        raise NeedsSnapshotError("no_predecessor", "It is the first load.")
    predecessor = Contract.of(head)
    if contract.area_fingerprint != predecessor.area_fingerprint:
        raise NeedsSnapshotError("area_changed", "The area differs from the published one.")
    if missing := [name for name in generations.missing_tables(connection, LAYOUT, head.id) if name in HASHED]:
        raise NeedsSnapshotError("corrupt_partition", f"The published table {missing[0]} is missing.")
    require_no_gap(contract, predecessor, target.in_catalog)
    if contract.schema_fingerprint != predecessor.schema_fingerprint:
        raise NeedsSnapshotError("schema_changed", f"The files' schema differs from that of {predecessor.release}.")
    return predecessor


def _plan_delta(
    home: Home, config: PlacesConfig, area: Area, contract: Contract, predecessor: Contract
) -> dict[str, float]:
    """Choose the tables to patch, and return the share of each that a patch writes."""
    announced = read_changelog(home, contract, predecessor).facts
    changed = refetching(partial(_sample_changes, home, area, contract, predecessor))
    rows = max(predecessor.row_count, 1)
    churn = {
        table: min(1, (announced["added"] + announced["removed"] + share * (rows - announced["removed"])) / rows)
        for table, share in changed.items()
    }
    contract.explanation = (
        f"About {churn['core']:.0%} of the core rows and {churn['detail']:.0%} of the details change."
    )
    if churn["core"] > config.churn_threshold:
        raise NeedsSnapshotError("excessive_churn", f"{contract.explanation} Reloading is quicker.")
    contract.patched = [table for table, share in churn.items() if share <= config.churn_threshold]
    # Closing a row writes it once more.
    return {table: 2 * churn[table] for table in contract.patched}


def _sample_changes(home: Home, area: Area, contract: Contract, predecessor: Contract) -> dict[str, float]:
    """The share of held places that differ in each table. The changelog cannot tell: it leaves `sources` out."""
    groups = [(partition.source, nth) for partition in contract.partitions for nth in partition.row_groups]
    sampled = groups[:: -(-len(groups) // _SAMPLED_ROW_GROUPS)]
    # A small area may fill only some part of its few row groups.
    limit = _SAMPLED_ROWS if len(groups) > 2 * _SAMPLED_ROW_GROUPS else None
    with duck_session(home) as duck:
        duck.run("places/macros")
        held.attach_keys(duck, home, "held", predecessor.partitions)
        keys = [
            rows.stored.select(held.COLUMNS)
            for file, nth in sampled
            for rows in read_rows(duck, OpenFile.open(file), [nth], area, limit)
        ]
        duck.create("sample", pa.concat_tables(keys))
        shares = (f"coalesce(avg((sample.{name}_hash <> held.{name}_hash)::INTEGER), 0) AS {name}" for name in HASHED)
        return duck.rows(f"SELECT {', '.join(shares)} FROM sample JOIN held USING (id)")[0]
