"""Several feeds into one. The first to define an id keeps it, and every reference follows a renamed one."""

from collections.abc import Mapping
from datetime import timedelta
from posixpath import dirname
from typing import Any
from zoneinfo import ZoneInfo

from waypost import clock
from waypost.feeds.renaming import choose_renames, renamed
from waypost.feeds.tables import FeedTables
from waypost.gtfs import spec
from waypost.store.duck import quoted


def default_prefixes(keys: list[str]) -> dict[str, str]:
    """The asset's folder if that tells it from the others, and otherwise its whole key."""
    folders = [dirname(key) for key in keys]
    return {
        key: (folder if folder and folders.count(folder) == 1 else key).replace("/", "_") + ":"
        for key, folder in zip(keys, folders, strict=True)
    }


def name_agencies(sources: Mapping[str, FeedTables], prefixes: Mapping[str, str]) -> None:
    """With several agencies, the agency_id that a feed of one could leave out is needed everywhere."""
    own: dict[str, str | None] = {}
    for key, source in sources.items():
        if "agency" in source.columns() and source.count("agency"):
            source.add_column("agency", "agency_id")
            own[key] = None
            if source.count("agency") == 1:
                source.change("agency", "UPDATE {} SET agency_id = ? WHERE agency_id IS NULL", f"{prefixes[key]}agency")
                own[key] = source.duck.value(f"SELECT agency_id FROM {source.name('agency')}")
    for key, source in sources.items():
        agency = own.get(key, next(iter(own.values()), None))
        for table in source.columns().keys() & {"routes", "fare_attributes"} if agency else ():
            source.add_column(table, "agency_id")
            source.change(table, "UPDATE {} SET agency_id = ? WHERE agency_id IS NULL", agency)


def merge(
    merged: FeedTables, sources: Mapping[str, FeedTables], prefixes: Mapping[str, str], always: Mapping[str, str]
) -> dict[str, Any]:
    """Returns what was renamed and left out, by feed."""
    duck = merged.duck
    for number, (key, source) in enumerate(sources.items()):
        choose_renames(merged, source, number, always.get(key, prefixes[key]), key in always)
        # For the next feed to compare its rows with. Ids that are borrowed from other feeds are not yet known.
        for table in sorted(source.columns().keys() & {"agency", "levels", "stops", "routes"}):
            _append(merged, source, table, number)
    for table in merged.columns():
        duck.execute(f"DROP TABLE {merged.name(table)}")
    duck.run("feeds/inherit_renames", sources=len(sources))

    report = {}
    for number, (key, source) in enumerate(sources.items()):
        repeated = {table: _append(merged, source, table, number) for table in source.columns()}
        counts = "SELECT kind, count(*) FROM work.renames WHERE source = ? AND NOT is_inherited GROUP BY 1 ORDER BY 1"
        report[key] = {
            "renamed": dict(duck.execute(counts, number)),
            "rows_already_given": {table: count for table, count in repeated.items() if count},
            "files_already_given": sorted(source.others.keys() & merged.others.keys()),
        }
        merged.others = source.others | merged.others
    _one_timezone(merged)
    _one_feed_info(merged)
    _one_way_to_name_networks(merged)
    return report


def _append(merged: FeedTables, source: FeedTables, table: str, number: int) -> int:
    """Returns the number of rows left out because an earlier feed has their key."""
    duck, columns, held = merged.duck, source.columns()[table], merged.columns().get(table)
    rows = renamed(source, table, number)
    if held is None:
        duck.execute(f'CREATE TABLE {merged.name(table)} AS SELECT * EXCLUDE ("#row") FROM ({rows}) ORDER BY "#row"')
        merged.file_names |= {table: source.file_names[table]} if table in source.file_names else {}
        same = f'SELECT * EXCLUDE ("#row") FROM ({rows}) EXCEPT FROM {source.name(table)}'
        if table in source.originals and ("#new" not in rows or not duck.value(f"SELECT count(*) FROM ({same})")):
            merged.originals[table] = source.originals[table]
        return 0
    if not source.count(table):
        return 0
    for column in columns:
        merged.add_column(table, column)
    every = merged.columns()[table]
    key = spec.TABLES[table].key if table in spec.TABLES and table != "attributions" else ()
    equal = " AND ".join(
        f"held.{quoted(name)} IS NOT DISTINCT FROM {f'new.{quoted(name)}' if name in columns else 'NULL'}"
        for name in [name for name in key if name in every] or every
    )
    added = merged.change(
        table,
        f'INSERT INTO {{}} BY NAME SELECT new.* EXCLUDE ("#row") FROM ({rows}) AS new'
        f' ANTI JOIN {merged.name(table)} AS held ON {equal} ORDER BY "#row"',
    )
    return source.count(table) - added


def _one_timezone(merged: FeedTables) -> None:
    """A feed has one. Names for the same clocks become the first feed's, and the integrity check meets the others."""
    if "agency_timezone" not in merged.columns().get("agency", ()):
        return
    zones = [
        zone for (zone,) in merged.duck.execute("SELECT agency_timezone FROM agency WHERE agency_timezone NOT NULL")
    ]
    for zone in set(zones[1:]) - set(zones[:1]):
        if _show_the_same_time(zones[0], zone):
            merged.change("agency", "UPDATE {} SET agency_timezone = ? WHERE agency_timezone = ?", zones[0], zone)


def _show_the_same_time(*names: str) -> bool:
    moments = [clock.now() + timedelta(days=day) for day in range(2 * 365)]
    try:
        zones = [ZoneInfo(name) for name in names]
    except (LookupError, ValueError, OSError):
        return False
    return all(len({moment.astimezone(zone).utcoffset() for zone in zones}) == 1 for moment in moments)


def _one_feed_info(merged: FeedTables) -> None:
    if "feed_info" not in merged.columns() or merged.count("feed_info") < 2:
        return
    ways = {
        "feed_start_date": "min({0})",
        "feed_end_date": "max({0})",
        "feed_version": "string_agg({0}, '+' ORDER BY rowid)",
        "feed_lang": "CASE WHEN count(DISTINCT lower({0})) > 1 THEN 'mul' ELSE arg_min({0}, rowid) END",
    }
    cells = (
        f"{ways.get(name, 'arg_min({0}, rowid)').format(quoted(name))} AS {quoted(name)}"
        for name in merged.columns()["feed_info"]
    )
    merged.duck.execute(f"CREATE OR REPLACE TABLE feed_info AS SELECT {', '.join(cells)} FROM feed_info")
    merged.originals.pop("feed_info", None)


def _one_way_to_name_networks(merged: FeedTables) -> None:
    """`routes.network_id` is forbidden beside the two network files."""
    tables = merged.columns()
    if "network_id" not in tables.get("routes", ()) or not tables.keys() & {"networks", "route_networks"}:
        return
    merged.duck.execute("CREATE TABLE IF NOT EXISTS networks (network_id VARCHAR)")
    merged.duck.execute("CREATE TABLE IF NOT EXISTS route_networks (network_id VARCHAR, route_id VARCHAR)")
    named = "FROM routes WHERE network_id NOT NULL"
    merged.change(
        "networks",
        f"INSERT INTO {{}} BY NAME (SELECT network_id {named} EXCEPT SELECT network_id FROM networks) ORDER BY 1",
    )
    merged.change("route_networks", f"INSERT INTO {{}} BY NAME SELECT network_id, route_id {named}")
    merged.duck.execute("ALTER TABLE routes DROP COLUMN network_id")
    merged.originals.pop("routes", None)
