"""A derived day into Postgres. Today is derived again and again, so only the rows that changed are written."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from psycopg import sql

from waypost.archives.deriving import Day
from waypost.archives.figures import DERIVED
from waypost.archives.sightings import groups_of
from waypost.paths import sql_file
from waypost.store.arrays import array_texts
from waypost.store.bulk import stage_keys, tune_for_bulk_work
from waypost.store.database import Connection, scalar
from waypost.store.duck import Duck
from waypost.store.layout import Column, columns_of

_BATCH_ROWS, _TRACKS_AT_ONCE = 65_536, 500
_MEASURED = {"lons": "lon", "lats": "lat", "bearings": "bearing", "speeds": "speed"}


def replace_day(
    connection: Connection, name: str, day: date, duck: Duck | None, found: Day | None, gaps: list[dict[str, Any]]
) -> int:
    """Within the caller's transaction. Returns how many rows came or went."""
    tune_for_bulk_work(connection)
    changed = 0
    for table in (*DERIVED, "tracks", "gaps"):
        batches: Iterable[pa.RecordBatch] = ()
        if table == "gaps":
            batches = pa.Table.from_pylist(gaps).to_batches()
        elif duck and found:
            batches = (
                _tracks(found)
                if table == "tracks"
                else duck.connection.sql(f"FROM {table}").to_arrow_reader(_BATCH_ROWS)
            )
        changed += _replace(connection, sql.Identifier(f"{name}_store", table), f"new_{table}", day, batches)
    return changed


def _replace(
    connection: Connection, table: sql.Identifier, stage: str, day: date, batches: Iterable[pa.RecordBatch]
) -> int:
    columns = [one for one in columns_of(connection, table) if one.name not in ("digest", "service_date")]
    stage_keys(
        connection,
        stage,
        [Column(one.name, "text" if one.type.endswith("[]") else one.type) for one in columns],
        batches,
    )
    statement = sql.SQL(sql_file("archives/replace_rows")).format(
        table=table,
        stage=sql.Identifier(stage),
        day=day,
        names=sql.SQL(", ".join(one.name for one in columns)),
        values=sql.SQL(", ".join(f"{one.name}::{one.type}" for one in columns)),
    )
    return int(scalar(connection, statement))


def _tracks(found: Day) -> Iterator[pa.RecordBatch]:
    bounds, origin = groups_of(found.fixes), found.own_hours[0]
    for first, last in pairwise([*range(0, len(bounds) - 1, _TRACKS_AT_ONCE), len(bounds) - 1]):
        fixes = {name: values[bounds[first] : bounds[last]] for name, values in found.fixes.items()}
        edges = bounds[first : last + 1] - bounds[first]
        known = {name: pa.array(fixes[name], mask=fixes[name] < 0) for name in ("run", "stop", "status", "sequence")}
        arrays = {column: pa.array(fixes[name], from_pandas=True) for column, name in _MEASURED.items()} | {
            "seconds": pa.array((fixes["time"] - origin).astype(np.int32)),
            "statuses": known["status"],
            "sequences": known["sequence"],
            "stop_ids": found.names["stop"].take(known["stop"]),
        }
        yield pa.record_batch(
            {name: array_texts(values, edges) for name, values in arrays.items()}
            | {
                "origin": np.full(last - first, origin),
                "trip_id_performed": found.names["run"].take(known["run"].take(edges[:-1])),
                "vehicle_id": found.names["vehicle"].take(fixes["vehicle"][edges[:-1]]),
            }
        )
