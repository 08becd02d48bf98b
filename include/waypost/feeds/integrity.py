"""Does every reference of a feed lead somewhere?"""

import re
from collections.abc import Iterator, Mapping

from waypost.feeds.tables import FeedTables
from waypost.formats.gtfs import spec
from waypost.formats.gtfs.reader import require_files
from waypost.store.duck import quoted
from waypost.words import counted

_EXAMPLES = 5
_ZONES = "agency.txt: the agencies are in different time zones"


def check(tables: FeedTables) -> tuple[list[str], list[str]]:
    """The errors and the warnings. Raises BadInputError if a core file is missing."""
    require_files(tables.files())
    tables.duck.execute(tables.sql("feeds/odd_trips"))
    return (
        [*broken_references(tables), *timezones(tables)],
        [*_repeated_keys(tables), *_untimed_ends(tables)],
    )


def with_feeds_named(errors: list[str], feeds: Mapping[str, FeedTables]) -> list[str]:
    """The errors of a merge, each with the feeds that it comes from, if it does not come from what was done to them."""
    own = {key: {_kind_of(text) for text in broken_references(tables)} for key, tables in feeds.items()}
    named = []
    for error in errors:
        if error.startswith(_ZONES):
            zones = (
                f"{key} has {' and '.join(_zones_of(tables))}" for key, tables in feeds.items() if _zones_of(tables)
            )
            named.append(f"{error} {', '.join(zones)}.")
        elif keys := [key for key, kinds in own.items() if _kind_of(error) in kinds]:
            named.append(f"{' and '.join(keys)}: {error}")
        else:
            named.append(error)
    return named


def _kind_of(error: str) -> tuple[str, ...]:
    """Its file and column, and whether the cells are empty."""
    return tuple(part for found in re.findall(r"^(\S+): .*? ha(?:s|ve) (a|no) (\w+)", error) for part in found)


def broken_references(tables: FeedTables) -> list[str]:
    return [*_dangling(tables), *_empty_references(tables)]


def _dangling(tables: FeedTables) -> Iterator[str]:
    for mention in tables.mentions():
        if mention.is_in_spec and not mention.defines:
            column = quoted(mention.column)
            count, examples = tables.duck.execute(
                f"SELECT sum(rows), min(id, {_EXAMPLES}) FROM (SELECT {column} AS id, count(*) AS rows"
                f" FROM {tables.name(mention.table)} WHERE {mention.condition} AND {column} NOT NULL GROUP BY 1)"
                f" ANTI JOIN {tables.defined(mention.kind)} AS known USING (id)"
            )[0]
            if count:
                yield (
                    f"{mention.table}.txt: {counted(count, 'row has', 'rows have')} a {mention.column}"
                    f" that the feed does not define, such as {', '.join(examples)}."
                )


def _empty_references(tables: FeedTables) -> Iterator[str]:
    columns = tables.columns()
    needed = {table: [name for name in names if name.endswith("_id")] for table, names in spec.CORE_COLUMNS.items()}
    if tables.count("agency") > 1:
        needed["routes"].append("agency_id")
    for table in sorted(needed.keys() & columns.keys()):
        for name in needed[table]:
            filled = (
                tables.duck.value(f"SELECT count({name}) FROM {tables.name(table)}") if name in columns[table] else 0
            )
            if empty := tables.count(table) - filled:
                yield f"{table}.txt: {counted(empty, 'row has', 'rows have')} no {name}."


def timezones(tables: FeedTables) -> Iterator[str]:
    if len(zones := _zones_of(tables)) > 1:
        yield f"{_ZONES} ({', '.join(zones)}), but a feed has one."


def _zones_of(tables: FeedTables) -> list[str]:
    if "agency_timezone" not in tables.columns().get("agency", ()):
        return []
    return (
        tables.duck.value(f"SELECT list_sort(list_distinct(list(agency_timezone))) FROM {tables.name('agency')}") or []
    )


def _repeated_keys(tables: FeedTables) -> Iterator[str]:
    for table, columns in tables.columns().items():
        key = [name for name in spec.TABLES[table].key if name in columns] if table in spec.TABLES else []
        if key:
            listed = ", ".join(map(quoted, key))
            keyed = f"FROM {tables.name(table)} WHERE coalesce({listed}) NOT NULL"
            if table == "stop_times":
                keyed += " AND trip_id IN (SELECT trip_id FROM work.odd_trips WHERE may_repeat)"
            if count := tables.duck.value(f"SELECT count(*) - count(DISTINCT ({listed})) {keyed}"):
                yield f"{table}.txt: {counted(count, 'row repeats', 'rows repeat')} the {', '.join(key)} of another."


def _untimed_ends(tables: FeedTables) -> Iterator[str]:
    if count := tables.duck.value("SELECT count(*) FROM work.odd_trips WHERE has_untimed_end"):
        yield f"stop_times.txt: {counted(count, 'trip has', 'trips have')} no time at the first or last stop."
