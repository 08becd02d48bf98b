"""A stop's next departures, for people."""

from dataclasses import dataclass
from typing import Any

from psycopg import sql

from waypost.paths import sql_file
from waypost.store.database import Connection, records


@dataclass(frozen=True)
class Board:
    stop_id: str
    stop_name: str | None
    # With `leaves` in the feed's time zone.
    departures: list[dict[str, Any]]


def next_departures(connection: Connection, schema: str, wanted: str, count: int = 15) -> Board | None:
    """`wanted` is a stop's id or code, or a part of its name."""
    found, listed = (
        sql.SQL(sql_file(f"timetables/{name}")).format(schema=sql.Identifier(schema)) for name in ("find_stop", "board")
    )
    if stop := connection.execute(found, {"wanted": wanted}).fetchone():
        return Board(stop[0], stop[1], records(connection, listed, (stop[0], count)))
    return None
