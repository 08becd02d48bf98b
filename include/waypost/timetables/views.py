"""The views and functions of a timetable's schema."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import cast
from zoneinfo import ZoneInfo

from psycopg import sql

from waypost import clock
from waypost.formats.gtfs import spec
from waypost.paths import sql_file
from waypost.store.database import Connection, advisory_lock, scalar
from waypost.store.definitions import replace_between_readers, stamping
from waypost.store.digests import fingerprint
from waypost.store.layout import Layout, columns_of, ensure_tables, exists, served_rows
from waypost.timetables import tables

log = logging.getLogger(__name__)

# Further ones, and those whose names Postgres would cut, are only in `extra`.
_MAX_COLUMNS, _MAX_NAME_BYTES = 200, 63
_CALL_TIMES = ("arrival_time", "departure_time")
_GEOMETRY = {
    "stops": "geom",
    "shapes": "ST_SetSRID(ST_MakePoint(shape_pt_lon, shape_pt_lat), 4326)::geometry(Point, 4326) AS geom",
    "routes": "geom",
}


def ensure_schema(connection: Connection, layout: Layout) -> None:
    ensure_tables(connection, layout)
    schema = sql.Identifier(layout.job)
    with advisory_lock(connection, f"layout:{layout.job}"), connection.transaction():
        absent = [name for name in _names() if not columns_of(connection, layout.view(name))]
        for name in absent:
            connection.execute(_view(layout, name, ()))
        if scalar(connection, "SELECT to_regtype(%s)", (f"{layout.job}.departure",)) is None:
            connection.execute(sql.SQL(sql_file("timetables/departure")).format(schema=schema))
        edition = fingerprint(sql_file("timetables/objects"))
        if absent or _edition_of(connection, f"{layout.job}.departures") != edition:
            connection.execute(sql.SQL(sql_file("timetables/objects")).format(schema=schema))
            connection.execute(stamping("FUNCTION", layout.view("departures"), edition))


def ensure_live(connection: Connection, layout: Layout) -> None:
    names = {"schema": sql.Identifier(layout.job), "store": sql.Identifier(layout.store), "name": layout.job}
    edition = fingerprint(sql_file("timetables/live_objects"))
    with advisory_lock(connection, f"layout:{layout.job}"), connection.transaction():
        if not exists(connection, layout.parent("live_runs")):
            connection.execute(sql.SQL(sql_file("timetables/live_tables")).format(**names))
        if live_edition(connection, layout.job) != edition:
            connection.execute(sql.SQL(sql_file("timetables/live_objects")).format(**names))
            connection.execute(stamping("FUNCTION", layout.view("live_departures"), edition))


def live_edition(connection: Connection, schema: str) -> str | None:
    """None if it has no live objects."""
    return _edition_of(connection, f"{schema}.live_departures")


def _edition_of(connection: Connection, function: str) -> str | None:
    return cast("str | None", scalar(connection, "SELECT obj_description(to_regproc(%s), 'pg_proc')", (function,)))


def zone_of(connection: Connection, schema: str) -> ZoneInfo:
    """Of a timetable that is published."""
    given = scalar(connection, sql.SQL("SELECT time_zone FROM {}.clock").format(sql.Identifier(schema)))
    return ZoneInfo(clock.zone_named(given) or given)


def add_columns(connection: Connection, layout: Layout, extensions: Mapping[str, Sequence[str]]) -> None:
    """Add columns to each view. None is ever dropped, since someone's own view may use it."""
    for name, wanted in extensions.items():
        with advisory_lock(connection, f"layout:{layout.job}"):
            present = [column.name for column in columns_of(connection, layout.view(name))]
            new = [one for one in wanted if one not in present and len(one.encode()) <= _MAX_NAME_BYTES]
            if new := new[: max(0, _MAX_COLUMNS - len(present))]:
                wider = _view(layout, name, [*present[present.index("extra") + 1 :], *new])
                if not replace_between_readers(connection, wider):
                    log.info("A reader holds a view, so its new columns are only in `extra` until the next run.")


def own_names() -> set[str]:
    """Of the schema's views, functions and types."""
    texts = "".join(sql_file(f"timetables/{name}") for name in ("objects", "departure", "live_tables", "live_objects"))
    return {*_names(), *re.findall(r"(?:VIEW|FUNCTION|TYPE) \{schema}\.(\w+)", texts)}


def _names() -> list[str]:
    return [*(table.name for table in tables.TABLES if table.name != "route_lines"), "stop_times"]


def _view(layout: Layout, name: str, extensions: Sequence[str]) -> sql.Composed:
    def rows(table: str) -> sql.Composed:
        return sql.SQL("({}) AS {}").format(served_rows(layout, table), sql.Identifier(table))

    if name in spec.TABLES:
        columns = [_typed(name, column) for column in spec.TABLES[name].columns]
        columns += ["fid", _GEOMETRY[name], "extra"] if name in tables.WITH_GEOMETRY else ["extra"]
    else:
        columns = sorted(layout.table(name).columns, key=lambda column: column == "extra")
    if name == "stop_times":
        source = sql.SQL("{} JOIN {} USING (pattern)").format(rows("trip_patterns"), rows("pattern_calls"))
    elif name == "routes":
        source = sql.SQL("{} LEFT JOIN {} USING (route_id)").format(rows(name), rows("route_lines"))
    else:
        source = rows(name)
    added = [sql.SQL("extra ->> {} AS {}").format(column, sql.Identifier(column)) for column in extensions]
    listed = sql.SQL(", ").join([*map(sql.SQL, columns), *added])
    return sql.SQL("CREATE OR REPLACE VIEW {} AS SELECT {} FROM {}").format(layout.view(name), listed, source)


def _typed(table: str, column: str) -> str:
    """A time is an interval, so that 25:10:00 stays what it is."""
    if spec.kind_of(column) == "time":
        seconds = f"(starts + {column})" if table == "stop_times" and column in _CALL_TIMES else column
        return f"{seconds} * interval '1 second' AS {column}"
    return f"{column}::numeric AS {column}" if column in tables.AMOUNTS else column
