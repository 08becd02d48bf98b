"""What a release's footers say: the partitions to read, and their columns."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from waypost.errors import BadInputError, RefusedError
from waypost.overture.area import Area
from waypost.overture.columns import fits, shown_type, table_columns
from waypost.overture.discovery import Target
from waypost.overture.parquet_files import OpenFile, refetching
from waypost.overture.plan import Form, Partition, Plan
from waypost.overture.releases import File
from waypost.overture.sampling import require_type
from waypost.overture.schema import fields_of, kinds_of, schema_fingerprint
from waypost.overture.settings import OvertureConfig
from waypost.registry.locations import redact

_PARALLEL_REQUESTS = 8
# Airflow maps a task at most this many times, by default.
_MAX_PARTITIONS = 1024


@dataclass(frozen=True)
class _Footer:
    file: File
    schema: pa.Schema
    row_groups: dict[int, int]


def survey(
    config: OvertureConfig, target: Target, area: Area, predecessor: str | None, declared: list[tuple[str, str]] | None
) -> tuple[Plan, int]:
    """A plan for a delta, and at most how many rows it has. `declared` are the table's columns, once it has some."""

    def footer(file: File) -> _Footer:
        opened = refetching(partial(OpenFile.open, file))
        opened.require_columns(["id", "geometry"])
        row_groups = opened.row_groups_in(area)
        if config.files and row_groups:
            require_type(opened, min(row_groups), config.type)
        return _Footer(file, opened.parquet.schema_arrow, row_groups)

    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        footers = list(pool.map(footer, target.content.files))
    partitions = [partition for one in footers for partition in _partitions(one, config.partition_rows)]
    if not partitions:
        raise RefusedError(
            f"The release {target.release} has no {config.type} in the area. Is it west, south, east, north?"
        )
    if len(partitions) > _MAX_PARTITIONS:
        raise RefusedError(
            f"The area makes {len(partitions)} partitions, of at most {_MAX_PARTITIONS}. Raise `partition_rows`."
        )
    present = dict.fromkeys(name for one in footers for name in one.schema.names)
    if unknown := [name for name in config.columns or () if name not in present and name not in dict(declared or ())]:
        raise BadInputError(f"`columns` names {', '.join(unknown)}, and the files have {', '.join(present)}.")
    fields = [field for one in footers for field in fields_of(one.schema, config.columns)]
    kinds = kinds_of(fields)
    declared = list(table_columns(kinds).items()) if declared is None else declared
    plan = Plan(
        release=target.release,
        predecessor=predecessor,
        changelog=config.changelog and redact(config.changelog),
        schema_version=target.content.schema_version,
        schema_fingerprint=schema_fingerprint(fields),
        form=Form(
            theme=config.theme, type=config.type, declared=declared, wanted=config.columns and list(config.columns)
        ),
        added_columns={
            name: shown_type(kind).replace("integer", "bigint")
            for name, kind in kinds.items()
            if kind != "null" and not fits(kind, dict(declared).get(name, "null"))
        },
        area=area.description,
        area_fingerprint=area.fingerprint,
        partitions=partitions,
        files=[file.location for file in target.content.files] if config.files else [],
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
