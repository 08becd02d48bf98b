"""`places.search` for the CLI and the API."""

from typing import Any

import psycopg

from waypost.errors import BadInputError, RefusedError
from waypost.lifecycle import generations, tables
from waypost.store.database import Connection, records

_QUERY = """
    SELECT id, name, basic_category, address, ST_X(geometry) AS lon, ST_Y(geometry) AS lat, distance_m, score
    FROM places.search(%s, %s::float8, %s::float8, %s::integer)
"""


def search_by_name(
    connection: Connection, query: str, near: tuple[float, float] | None, limit: int
) -> list[dict[str, Any]]:
    published = generations.head(connection, "places").generation
    if published is None or "search" not in tables.stored_in(connection, published.id):
        raise RefusedError("No search documents are published. Run places_refresh, with `search` switched on.")
    try:
        return records(connection, _QUERY, (query.replace("\0", ""), *(near or (None, None)), limit))
    except psycopg.errors.InvalidParameterValue as error:
        raise BadInputError(f"{error.diag.message_primary}.") from None


def render_results(places: list[dict[str, Any]]) -> str:
    lines = []
    for place in places:
        away = place.get("distance_m")
        parts = [
            place["name"],
            place["basic_category"],
            place.get("address"),
            None if away is None else f"{away:,.0f} m",
        ]
        text = "".join(letter if letter.isprintable() else " " for letter in ", ".join(filter(None, parts)))
        lines.append(f"{place['score']:.2f}  {text}  {place['id']}")
    return "\n".join(lines) or "Nothing was found."
