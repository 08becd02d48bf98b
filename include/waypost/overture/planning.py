"""Plan a load: the partitions to read, and which tables a delta patches."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from waypost.config import PlacesConfig
from waypost.errors import MissingError, RefusedError
from waypost.lifecycle import tables
from waypost.lifecycle.generations import Generation
from waypost.overture import links, row_keys
from waypost.overture.area import Area
from waypost.overture.catalog import read_release
from waypost.overture.changelog import read_changelog, require_no_gap
from waypost.overture.discovery import Target
from waypost.overture.parquet_files import OpenFile, refetching
from waypost.overture.plan import Loaded, NeedsSnapshotError, Partition, Plan
from waypost.overture.releases import File
from waypost.overture.rows import read_rows
from waypost.overture.schema import added_columns, schema_fingerprint
from waypost.overture.tables import HASHED, LAYOUT
from waypost.paths import Home
from waypost.registry.locations import redact
from waypost.store.database import Connection
from waypost.store.duck import duck_session

_PARALLEL_REQUESTS = 8
_SAMPLED_ROW_GROUPS, _SAMPLED_ROWS = 6, 2000
# Airflow maps a task at most this many times, by default.
_MAX_PARTITIONS = 1024


@dataclass(frozen=True)
class _Footer:
    file: File
    schema: pa.Schema
    row_groups: dict[int, int]


def plan_delta(
    connection: Connection, home: Home, config: PlacesConfig, plan: Plan, head: Generation | None, target: Target
) -> tuple[Plan, dict[str, float]]:
    """With the share of each patched table that is written. Raises NeedsSnapshotError if no delta will do."""
    if head is None:
        raise NeedsSnapshotError("no_predecessor", "It is the first load.")
    predecessor = Loaded.model_validate(head.record)
    if plan.area_fingerprint != predecessor.area_fingerprint:
        raise NeedsSnapshotError("area_changed", "The area differs from the published one.")
    if missing := tables.missing(connection, LAYOUT, head.id):
        raise NeedsSnapshotError("corrupt_partition", f"The published table {missing[0]} is missing.")
    require_no_gap(config.changelog, plan, predecessor, target.in_catalog)
    if plan.schema_fingerprint != predecessor.schema_fingerprint:
        raise NeedsSnapshotError("schema_changed", f"The files' schema differs from that of {predecessor.release}.")
    announced = read_changelog(home, config.changelog, plan, predecessor).facts
    changed = refetching(partial(_sample_changes, home, config, Area.described_by(plan.area), plan, predecessor))
    rows = max(predecessor.row_count, 1)
    churn: dict[str, float] = {
        table: min(1, (announced["added"] + announced["removed"] + share * (rows - announced["removed"])) / rows)
        for table, share in changed.items()
    }
    explanation = f"About {churn['core']:.0%} of the core rows and {churn['detail']:.0%} of the details change."
    if churn["core"] > config.churn_threshold:
        raise NeedsSnapshotError("excessive_churn", f"{explanation} Reloading is quicker.")
    # Closing a row writes it once more.
    written = {table: 2 * share for table, share in churn.items() if share <= config.churn_threshold}
    return plan.model_copy(update={"explanation": explanation, "patched": list(written)}), written


def survey(config: PlacesConfig, target: Target, area: Area, head: Generation | None) -> tuple[Plan, int]:
    """A plan for a delta, and at most how many rows it has."""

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
    plan = Plan(
        release=target.release,
        predecessor=head.record["release"] if head else None,
        changelog=config.changelog and redact(config.changelog),
        schema_version=release.schema_version,
        schema_fingerprint=schema_fingerprint(one.schema for one in footers),
        added_columns={name: kind for one in footers for name, kind in added_columns(one.schema).items()},
        area=area.description,
        area_fingerprint=area.fingerprint,
        partitions=partitions,
    )
    return plan, sum(sum(one.row_groups.values()) for one in footers)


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
    link = redact(file.location)
    for some in groups:
        yield Partition(
            file=link, file_rows=file.rows, file_size=file.size, row_groups=some, is_signed=link != file.location
        )


def _sample_changes(home: Home, config: PlacesConfig, area: Area, plan: Plan, predecessor: Loaded) -> dict[str, float]:
    """The share of held places that differ in each table. The changelog cannot tell: it leaves `sources` out."""
    files = zip(links.files_of(config, plan, plan.partitions), plan.partitions, strict=True)
    groups = [(file, nth) for file, partition in files for nth in partition.row_groups]
    sampled = groups[:: -(-len(groups) // _SAMPLED_ROW_GROUPS)]
    # A small area may fill only some part of its few row groups.
    limit = _SAMPLED_ROWS if len(groups) > 2 * _SAMPLED_ROW_GROUPS else None
    with duck_session(home) as duck:
        duck.run("places/macros")
        row_keys.attach_keys(duck, home, "held", predecessor.partitions)
        keys = [
            rows.stored.select(row_keys.COLUMNS)
            for file, nth in sampled
            for rows in read_rows(duck, OpenFile.open(file), [nth], area, limit)
        ]
        duck.create("sample", pa.concat_tables(keys))
        shares = (f"coalesce(avg((sample.{name}_hash <> held.{name}_hash)::INTEGER), 0) AS {name}" for name in HASHED)
        return duck.rows(f"SELECT {', '.join(shares)} FROM sample JOIN held USING (id)")[0]
