"""Counts of visits that add up over any routes, stops, hours and days. The same SQL runs in DuckDB and Postgres."""

import re
from collections.abc import Sequence

from waypost.paths import sql_file

COUNTS = re.findall(r"AS (\w+),?$", sql_file("archives/counts"), re.M)
_ROUTE = ("service_date", "route_id", "route_name")
# A year of visits is too many to count for a page.
ROLLUPS = {
    "route_days": _ROUTE,
    "route_hours": (*_ROUTE, "hour"),
    "route_stops": (*_ROUTE, "direction_id", "stop_id", "stop_name"),
}
DERIVED = ("stop_visits", "trips_performed", *ROLLUPS)


def counted_by(keys: Sequence[str], visits: str) -> str:
    return f"SELECT {', '.join(keys)}, {sql_file('archives/counts')} FROM {visits} GROUP BY {', '.join(keys)}"


def summed_by(keys: Sequence[str], rollup: str) -> str:
    columns = ", ".join([*keys, *(f"coalesce(sum({name}), 0)::bigint AS {name}" for name in COUNTS)])
    return f"SELECT {columns} FROM {rollup}" + (f" GROUP BY {', '.join(keys)}" if keys else "")


def with_shares(counts: str) -> str:
    return f"SELECT *, {sql_file('archives/shares')} FROM ({counts}) AS counts"
