"""The published problems, filtered, with the official and the mapped record of each."""

from dataclasses import dataclass
from typing import Any

from waypost.paths import sql_file
from waypost.store.database import Connection, records, scalar

_CONDITIONS = {
    "type": "problem_type = %(type)s",
    "priority": "priority = %(priority)s",
    "ids": "problems.id = ANY(%(ids)s::integer[])",
    "entry": "stop_id = %(entry)s",
    "operator": """(
        sloid IN (SELECT sloid FROM stops.atlas_stops WHERE atlas_business_org_abbr = %(operator)s)
        OR sloid IS NULL AND osm_node_id IN (SELECT osm_node_id FROM stops.osm_nodes WHERE osm_operator = %(operator)s)
    )""",
    "text": """(
        %(text)s IN (sloid, osm_node_id)
        OR sloid IN (
            SELECT sloid FROM stops.atlas_stops
            WHERE uic_ref = %(text)s OR strpos(lower(atlas_designation_official), lower(%(text)s)) > 0
        )
        OR osm_node_id IN (
            SELECT osm_node_id FROM stops.osm_nodes
            WHERE osm_uic_ref = %(text)s OR strpos(lower(osm_name), lower(%(text)s)) > 0
        )
    )""",
}


@dataclass(frozen=True)
class Filter:
    type: str | None = None
    priority: int | None = None
    operator: str | None = None
    # Part of a name, or a whole SLOID, station number or OSM id.
    text: str | None = None
    entry: int | None = None
    ids: list[int] | None = None

    @property
    def values(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, "")}

    @property
    def query(self) -> str:
        conditions = " AND ".join(_CONDITIONS[name] for name in self.values) or "true"
        return sql_file("stops/browsing/problems").format(conditions=conditions)


def with_records(chosen: str) -> str:
    return sql_file("stops/browsing/with_records").format(chosen=chosen)


def worst_first(
    connection: Connection, wanted: Filter, limit: int, offset: int = 0
) -> tuple[int, list[dict[str, Any]]]:
    """How many there are, and some of them. The filter is applied once, and only those few get their records."""
    page = f"(array_agg(id ORDER BY priority, id))[{offset + 1:d}:{offset + limit:d}]"
    ((total, ids),) = connection.execute(f"SELECT count(*), {page} FROM ({wanted.query}) AS chosen", wanted.values)
    chosen = Filter(ids=ids or [])
    return total, records(connection, with_records(chosen.query), chosen.values)


def points_json(connection: Connection, wanted: Filter) -> str:
    """By priority, with positions in millionths of a degree."""
    return str(scalar(connection, sql_file("stops/browsing/points").format(chosen=wanted.query), wanted.values))


def operators(connection: Connection) -> list[dict[str, Any]]:
    columns = "atlas_business_org_abbr AS abbreviation, atlas_business_org_name AS name"
    return records(connection, f"SELECT {columns} FROM stops.atlas_operators ORDER BY lower(atlas_business_org_abbr)")
