"""An archive's tables, and the TIDES views that users query."""

from collections.abc import Callable

from psycopg import sql

from waypost.archives.figures import COUNTS, counted_by, with_shares
from waypost.paths import sql_file
from waypost.store.database import Connection, advisory_lock
from waypost.store.definitions import replace_between_readers, stamp_of, stamping
from waypost.store.digests import fingerprint
from waypost.store.layout import exists

VIEWS = ("stop_visits", "trips_performed", "vehicle_locations", "punctuality", "gaps", "days")
# Those of TIDES, and then Waypost's own.
_COLUMNS = {
    "stop_visits": """service_date trip_id_performed trip_stop_sequence scheduled_stop_sequence vehicle_id dwell stop_id
        timepoint schedule_arrival_time schedule_departure_time actual_arrival_time actual_departure_time
        schedule_relationship route_id direction_id stop_name outcome source departure_source delay punctuality headway
        scheduled_headway""",
    "trips_performed": """service_date trip_id_performed vehicle_id trip_id_scheduled route_id shape_id direction_id
        block_id trip_start_stop_id trip_end_stop_id schedule_trip_start schedule_trip_end actual_trip_start
        actual_trip_end trip_type schedule_relationship outcome""",
}
_BY = ("service_date", "route_id", "route_name", "direction_id", "stop_id", "stop_name", "hour")


def is_time(column: str) -> bool:
    return column.endswith(("_time", "_start", "_end"))


def shown_columns(table: str, as_time: Callable[[str], str]) -> str:
    names = _COLUMNS[table].split()
    return ", ".join(f"{as_time(name)} AS {name}" if is_time(name) else name for name in names)


def ensure_schema(connection: Connection, name: str) -> None:
    store, last = f"{name}_store", sql.Identifier(name, VIEWS[-1])
    names = {"schema": sql.Identifier(name), "store": sql.Identifier(store)}
    parts = {table: shown_columns(table, "to_timestamp({})".format) for table in _COLUMNS}
    parts["punctuality"] = with_shares(counted_by(_BY, sql.Identifier(store, "stop_visits").as_string()))
    views = sql.SQL(sql_file("archives/views")).format(
        name=name, **names, **{key: sql.SQL(one) for key, one in parts.items()}
    )
    with advisory_lock(connection, f"layout:{name}"):
        if not exists(connection, sql.Identifier(store, "stop_visits")):
            counts = sql.SQL(
                ", ".join(f"{one} {'bigint' if one == 'total_delay' else 'integer'} NOT NULL" for one in COUNTS)
            )
            with connection.transaction():
                connection.execute(sql.SQL(sql_file("archives/tables")).format(counts=counts, **names))
                connection.execute("INSERT INTO waypost.heads (job) VALUES (%s) ON CONFLICT DO NOTHING", (name,))
        if stamp_of(connection, last) != (stamp := fingerprint(views.as_string())):
            replace_between_readers(connection, views, stamping("VIEW", last, stamp))
