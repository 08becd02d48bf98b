"""Finding a stop, and its next departures, for people."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from psycopg import sql

from waypost import clock
from waypost.conflation.spelling import word_patterns
from waypost.paths import sql_file
from waypost.store.database import Connection, records, rows_as
from waypost.timetables.views import live_edition

MOST_STOPS = 50


@dataclass(frozen=True)
class FoundStop:
    stop_id: str
    stop_code: str | None
    stop_name: str | None
    platform_code: str | None
    is_station: bool
    # Whether its id or code is what was asked for.
    is_named: bool
    # What tells it from the stop across the road.
    lines: list[str]
    destinations: list[str]
    next_stops: list[str]


def find_stops(connection: Connection, schema: str, wanted: str) -> list[FoundStop]:
    """The stops with this id or code, and then those with all of these words in their name."""
    words = word_patterns(wanted)
    values = {"wanted": wanted, "words": words, "is_any": bool(words) or not wanted, "most": MOST_STOPS}
    return rows_as(FoundStop, connection, _query("find_stops", schema), values)


def next_departures(connection: Connection, schema: str, stop_id: str, count: int = 15) -> list[dict[str, Any]]:
    """Those within a day. `leaves` and `expected` are in the feed's time zone."""
    query = _query("board", schema, departures=_departures(connection, schema))
    return records(
        connection, query, {"stop": stop_id, "since": clock.now(), "until": clock.now() + timedelta(1), "count": count}
    )


def departures_between(
    connection: Connection, schema: str, stop_id: str, since: datetime, until: datetime, count: int
) -> list[dict[str, Any]]:
    query = sql.SQL("SELECT * FROM {} LIMIT %(count)s").format(_departures(connection, schema))
    return records(connection, query, {"stop": stop_id, "since": since, "until": until, "count": count})


def alerts_at(connection: Connection, schema: str, stop_id: str, board: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not live_edition(connection, schema):
        return []
    return records(
        connection, _query("stop_alerts", schema), {"stop": stop_id, "trips": [one["trip_id"] for one in board]}
    )


def _departures(connection: Connection, schema: str) -> sql.Composed:
    """With the same columns whether or not it has realtime."""
    planned = (
        "SELECT *, departure AS expected_departure, NULL::integer AS delay, 'scheduled' AS status FROM {}.departures"
    )
    source = "SELECT * FROM {}.live_departures" if live_edition(connection, schema) else planned
    return sql.SQL(f"({source}(%(stop)s, %(since)s, %(until)s)) AS found").format(sql.Identifier(schema))


def _query(name: str, schema: str, **parts: sql.Composable) -> str:
    return sql.SQL(sql_file(f"timetables/{name}")).format(schema=sql.Identifier(schema), **parts).as_string()
