"""Remove routes and stops, with everything that then has nothing to refer to or no use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from waypost.feeds.tables import FeedTables
from waypost.gtfs import ids
from waypost.store.duck import literal, quoted

# Ids of these kinds go with their last use in this table. A fare with no rule left would apply everywhere.
_KEPT_BY = {"shape": "trips", "service": "trips", "fare": "fare_rules"}


def remove(tables: FeedTables, routes: Sequence[str], stops: Sequence[str]) -> dict[str, Any]:
    duck, removal = tables.duck, _Removal(tables)
    unmatched = {}
    for kind, named in (("route", routes), ("stop", stops)):
        found = {
            key for (key,) in duck.execute(f"FROM {tables.defined(kind)} WHERE id IN (SELECT unnest(?::TEXT[]))", named)
        }
        unmatched[f"unmatched_{kind}s"] = [key for key in named if key not in found]
    duck.execute("CREATE TABLE work.gone (kind VARCHAR, id VARCHAR, round INTEGER)")
    duck.execute(
        "INSERT INTO work.gone SELECT 'route', unnest(?::TEXT[]), 0 UNION SELECT 'stop', unnest(?::TEXT[]), 0",
        routes,
        stops,
    )
    removal.cascade()
    return {"rows": dict(sorted((+removal.rows).items())), **unmatched}


@dataclass
class _Removal:
    tables: FeedTables
    rows: Counter[str] = field(default_factory=Counter)

    def cascade(self) -> None:
        duck, mentions = self.tables.duck, self.tables.mentions()
        round_number = 0
        while kinds := {
            kind for (kind,) in duck.execute("SELECT DISTINCT kind FROM work.gone WHERE round = ?", round_number)
        }:
            duck.execute("CREATE OR REPLACE TABLE work.touched (kind VARCHAR, id VARCHAR, source VARCHAR)")
            for mention in mentions:
                if mention.kind in kinds:
                    self._delete(mention, round_number, mentions)
            round_number += 1
            for kind, source in duck.execute("SELECT DISTINCT kind, source FROM work.touched ORDER BY ALL"):
                if survivors := self._survivors(kind, source, mentions):
                    duck.execute(
                        f"INSERT INTO work.gone SELECT kind, id, ? FROM (SELECT DISTINCT kind, id FROM work.touched"
                        f" WHERE (kind, source) = (?, ?) AND id NOT IN ({survivors})"
                        " EXCEPT SELECT kind, id FROM work.gone)",
                        round_number,
                        kind,
                        source,
                    )

    def _delete(self, mention: ids.Mention, round_number: int, mentions: list[ids.Mention]) -> None:
        """First noting the ids that the rows hold, since those may now be undefined or unused."""
        gone = f"SELECT id FROM work.gone WHERE kind = {literal(mention.kind)} AND round = {round_number}"
        doomed = f"WHERE {mention.condition} AND {quoted(mention.column)} IN ({gone})"
        if not self.tables.duck.value(f"SELECT count(*) FROM {self.tables.name(mention.table)} {doomed}"):
            return
        for held in mentions:
            if held.table == mention.table and self._survivors(held.kind, held.table, mentions):
                self.tables.duck.execute(
                    f"INSERT INTO work.touched SELECT DISTINCT ?, {quoted(held.column)}, ?"
                    f" FROM {self.tables.name(held.table)} {doomed} AND {quoted(held.column)} IS NOT NULL",
                    held.kind,
                    held.table,
                )
        # A stop or route does not go because a column that the spec does not know names a removed one.
        is_own_table = any(other.defines and other.table == mention.table for other in mentions)
        if is_own_table and not mention.is_in_spec and not mention.defines:
            self.tables.change(mention.table, f"UPDATE {{}} SET {quoted(mention.column)} = NULL {doomed}")
        else:
            self.rows[mention.table] += self.tables.change(mention.table, f"DELETE FROM {{}} {doomed}")

    def _survivors(self, kind: str, source: str, mentions: list[ids.Mention]) -> str | None:
        """If losing rows of `source` can end an id of this kind: a query for those that live on."""
        if any(table == source for table, _ in ids.DEFINED_IN[kind]):
            return self.tables.defined(kind)
        if (kind, source) == ("trip", "stop_times"):
            return "SELECT trip_id FROM stop_times WHERE trip_id NOT NULL GROUP BY 1 HAVING count(*) > 1"
        if _KEPT_BY.get(kind) == source:
            uses = [
                f"SELECT {quoted(use.column)} FROM {self.tables.name(use.table)} WHERE {quoted(use.column)} NOT NULL"
                for use in mentions
                if use.kind == kind and use.is_in_spec and not use.defines and use.condition == "true"
            ]
            return " UNION ".join(uses)
        return None
