"""Which ids of a feed change when it joins a merge. The result is the table `work.renames`."""

from collections.abc import Sequence

from waypost.feeds.tables import FeedTables
from waypost.gtfs import ids
from waypost.paths import sql_file
from waypost.store.duck import Duck, literal, quoted

# One row says all there is to say about these, so an equal row under an equal id is the same thing.
_SHAREABLE = {"agency": "agency", "level": "levels", "stop": "stops", "route": "routes"}


def list_ids(duck: Duck, sources: Sequence[FeedTables]) -> None:
    duck.run("feeds/id_tables")
    for number, source in enumerate(sources):
        tables = source.columns()
        for kind, places in ids.DEFINED_IN.items():
            # Dates that come with neither trips nor a calendar are exceptions to another feed's services.
            is_borrowed = kind == "service" and not tables.keys() & {"trips", "calendar"}
            if not is_borrowed and any(column in tables.get(table, ()) for table, column in places):
                duck.execute(f"INSERT INTO work.ids SELECT ?, ?, id FROM {source.defined(kind)}", number, kind)


def choose_renames(merged: FeedTables, source: FeedTables, number: int, prefix: str, always: bool) -> None:
    """An id changes if an earlier feed has it for something else, or `always`."""
    duck = merged.duck
    duck.run("feeds/propose_renames", source=number, prefix=prefix, always=always)
    for kind, table in () if always else _SHAREABLE.items():
        _keep_shared(merged, source, number, kind, table)
    duck.set(source=number)
    while duck.value(sql_file("feeds/avoid_taken_ids")):
        pass


def renamed(source: FeedTables, table: str, number: int, except_kind: str | None = None) -> str:
    """A query for the table's rows with their new ids, and their place as `#row`."""
    query = f'SELECT *, rowid AS "#row" FROM {source.name(table)}'
    changed = {
        kind for (kind,) in source.duck.execute("SELECT DISTINCT kind FROM work.renames WHERE source = ?", number)
    }
    for mention in ids.mentions({table: source.columns()[table]}):
        if mention.kind in changed - {except_kind}:
            column = quoted(mention.column)
            query = f"""
                SELECT rows.* REPLACE (
                    CASE WHEN {mention.condition} THEN coalesce("#new", {column}) ELSE {column} END AS {column}
                )
                FROM ({query}) AS rows
                LEFT JOIN (
                    SELECT id AS "#old", new_id AS "#new" FROM work.renames
                    WHERE source = {number} AND kind = {literal(mention.kind)}
                ) ON "#old" = {column}"""
    return query


def _keep_shared(merged: FeedTables, source: FeedTables, number: int, kind: str, table: str) -> None:
    ours, theirs = merged.columns().get(table), source.columns().get(table)
    key = f"{kind}_id"
    if not ours or not theirs or key not in set(ours) & set(theirs):
        return
    duck, names = merged.duck, list(dict.fromkeys([*ours, *theirs]))

    def rows(query: str, present: list[str]) -> str:
        cells = (quoted(name) if name in present else f"NULL::VARCHAR AS {quoted(name)}" for name in names)
        return f"SELECT {', '.join(cells)} FROM ({query})"

    equal = f"{rows(f'FROM {merged.name(table)}', ours)} INTERSECT {rows(renamed(source, table, number, kind), theirs)}"
    parent = "parent_station" if kind == "stop" and "parent_station" in names else "NULL::VARCHAR"
    duck.execute(f"CREATE OR REPLACE TABLE work.shared AS SELECT {key} AS id, {parent} AS parent FROM ({equal})")
    duck.set(source=number, kind=kind)
    # Equal platforms of two different stations are different platforms.
    while duck.value(sql_file("feeds/unshare_children")):
        pass
    duck.execute(
        "DELETE FROM work.renames WHERE (source, kind) = (?, ?) AND id IN (SELECT id FROM work.shared)", number, kind
    )
