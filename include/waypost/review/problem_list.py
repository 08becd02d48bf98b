"""The published problems, filtered, with the official and the mapped record of each."""

from dataclasses import dataclass
from typing import Any, Literal

from waypost.paths import sql_file
from waypost.review.reviewed import Reviewed
from waypost.store.database import Connection, records, scalar

Status = Literal["open", "dismissed", "all"]

_CONDITIONS = {
    "type": "problem_type = %(type)s",
    "priority": "priority = %(priority)s",
    "ids": "id = ANY(%(ids)s::integer[])",
    "entry": "entry = %(entry)s",
    "problem_id": "problem_id = %(problem_id)s",
}
# The column `decision` would be looked up for each row.
_DISMISSED = "problem_id IN (SELECT subject FROM waypost.dismissals WHERE dataset = '{schema}')"
_BY_STATUS = {"open": f"({_DISMISSED}) IS NOT TRUE", "dismissed": _DISMISSED, "all": "true"}


@dataclass(frozen=True)
class Filter:
    type: str | None = None
    priority: int | None = None
    operator: str | None = None
    # Part of a name, or a whole id or number.
    text: str | None = None
    status: Status = "open"
    entry: int | None = None
    ids: list[int] | None = None
    problem_id: str | None = None

    @property
    def values(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, "")}

    def query(self, dataset: Reviewed) -> str:
        known = {**_CONDITIONS, **dataset.browsing.conditions, "status": _BY_STATUS[self.status]}
        conditions = " AND ".join(known[name] for name in self.values if name in known).format(schema=dataset.name)
        return f"SELECT * FROM ({dataset.query('problems')}) AS problems WHERE {conditions}"

    def with_records(self, dataset: Reviewed) -> str:
        return dataset.query("with_records", chosen=self.query(dataset))


def worst_first(
    connection: Connection, dataset: Reviewed, wanted: Filter, limit: int, offset: int = 0
) -> tuple[int, list[dict[str, Any]]]:
    """How many there are, and some of them. The filter is applied once, and only those few get their records."""
    page = f"(array_agg(id ORDER BY priority, id))[{offset + 1:d}:{offset + limit:d}]"
    query = f"SELECT count(*), {page} FROM ({wanted.query(dataset)}) AS chosen"
    ((total, ids),) = connection.execute(query, wanted.values)
    chosen = Filter(ids=ids or [], status="all")
    return total, records(connection, chosen.with_records(dataset), chosen.values)


def points_json(connection: Connection, dataset: Reviewed, wanted: Filter) -> str:
    """By priority, with positions in millionths of a degree."""
    return str(scalar(connection, sql_file("review/points").format(chosen=wanted.query(dataset)), wanted.values))
