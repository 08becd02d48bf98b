"""Several feeds into the first one's tables, so that each still means what it meant."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from waypost import clock
from waypost.feeds import naming, scoping, translations
from waypost.feeds.naming import Vendor
from waypost.feeds.notes import Notes
from waypost.feeds.tables import FeedTables
from waypost.formats.gtfs import spec
from waypost.store.duck import quoted

# Rows of whole feeds cannot have the same key in these, which are the large ones.
_NEVER_SHARED = {"trips", "stop_times", "shapes", "calendar_dates", "frequencies"}


def as_vendors(
    sources: Mapping[str, FeedTables],
    prefixes: Mapping[str, str],
    always: Mapping[str, str],
    partial: Mapping[str, bool | None],
) -> list[Vendor]:
    """`partial` has each asset's setting."""
    vendors: list[Vendor] = []
    agencies = [scoping.name_agency(tables, prefixes[key], None) for key, tables in sources.items() if len(sources) > 1]
    for number, (key, tables) in enumerate(sources.items()):
        if agencies and not tables.count("agency"):
            scoping.name_agency(tables, prefixes[key], next(filter(None, agencies), None))
        is_partial = bool(spec.missing_files(tables.files())) if partial.get(key) is None else bool(partial[key])
        has_no_fares = is_partial and vendors and not any(map(tables.count, scoping.FARE_TABLES))
        fares = vendors[0].fares if has_no_fares else tables.signature(scoping.FARE_TABLES)
        vendors.append(Vendor(number, key, tables, always.get(key, prefixes[key]), key in always, is_partial, fares))
    return vendors


def merge(vendors: Sequence[Vendor], notes: Notes) -> dict[str, Any]:
    """Returns what was renamed and left out, by feed."""
    merged, duck = vendors[0].tables, vendors[0].tables.duck
    if len(vendors) > 1:
        scoping.scope_leg_fares(vendors)
        _keep_apart(vendors, notes)
    notes.findings += naming.assign(duck, vendors)
    for vendor in vendors if len(vendors) > 1 else ():
        scoping.scope_shared(vendor, vendors)
    last_day = _last_common_day(vendors)

    report, has_partial = {}, any(vendor.is_partial for vendor in vendors)
    for vendor in vendors:
        source, cells, repeated = vendor.tables, naming.renamed(vendor), {}
        if source is merged:
            _rename_in_place(merged, cells)
        else:
            for table in list(source.columns()):
                repeated[table] = _append(merged, source, table, cells.get(table, "*"), has_partial)
        counts = (
            "SELECT kind, count(*) FROM work.assigned WHERE source = ? AND published_id <> id GROUP BY 1 ORDER BY 1"
        )
        report[vendor.key] = {
            "renamed": dict(duck.execute(counts, vendor.number)),
            "rows_already_given": {table: count for table, count in repeated.items() if count},
            "files_already_given": sorted(source.others.keys() & merged.others.keys()) if source is not merged else [],
        }
        merged.others = source.others | merged.others
    if len(vendors) > 1:
        _one_timezone(merged, notes)
        _one_feed_info(merged, last_day, notes)
    if merged.columns().keys() & {"networks", "route_networks"}:
        scoping.use_network_files(merged)
    return report


def _keep_apart(vendors: Sequence[Vendor], notes: Notes) -> None:
    """What would read differently beside another feed's rows and columns."""
    every = [vendor.tables for vendor in vendors]
    publisher = next((tables for tables in every if tables.count("feed_info")), None)
    has_timepoints = any("timepoint" in tables.columns().get("stop_times", ()) for tables in every)
    spellings: dict[tuple[str, str], str] = {}
    for vendor in vendors:
        tables = vendor.tables
        notes.warn("translations", vendor.key, translations.modernise(tables))
        if tables is not publisher and "table_name" in tables.columns().get("translations", ()):
            tables.change("translations", "DELETE FROM {} WHERE table_name = 'feed_info'")
        if has_timepoints:
            tables.mark_timepoints()
        for table, name in ((table, name) for table, names in tables.columns().items() for name in names):
            if (first := spellings.setdefault((table.lower(), name.lower()), name)) != name:
                notes.warn("header", vendor.key, f"{table}.txt: the column {name} is published as {first}.")
        if (
            tables.count("fare_attributes")
            and not tables.count("fare_leg_rules")
            and any(one.count("fare_leg_rules") for one in every)
        ):
            notes.warn(
                "fares", vendor.key, "It has only Fares v1, which some consumers ignore beside another feed's Fares v2."
            )
    for vendor in vendors:
        if not vendor.is_partial:
            translations.scope(
                vendor.tables, [one.tables for one in vendors if one is not vendor and not one.is_partial]
            )


def _rename_in_place(tables: FeedTables, cells: Mapping[str, str]) -> None:
    for table, columns in cells.items():
        rows = f"SELECT {columns} FROM {tables.name(table)}"
        # One that comes out the same can still be copied as it is, but comparing a large one takes too long.
        if table in _NEVER_SHARED or tables.duck.execute(f"{rows} EXCEPT FROM {tables.name(table)} LIMIT 1"):
            tables.replace(table, rows)


def _append(merged: FeedTables, source: FeedTables, table: str, cells: str, has_partial: bool) -> int:
    """Returns the number of rows left out because an earlier feed has their key."""
    count, target = (
        source.count(table),
        next((name for name in merged.columns() if name.lower() == table.lower()), table),
    )
    rows = f"SELECT {cells} FROM {source.name(table)}"
    if not merged.count(target):
        # Even an empty file's rule_priority would change what the rows mean.
        if count or target not in merged.columns():
            merged.replace(target, rows)
            merged.file_names.setdefault(target, source.file_names.get(table, f"{table}.txt"))
            merged.originals |= {target: source.originals[table]} if cells == "*" and table in source.originals else {}
    elif count:
        columns = [name.lower() for name in source.columns()[table]]
        for column in source.columns()[table]:
            merged.add_column(target, column)
        if has_partial or table not in _NEVER_SHARED:
            every = merged.columns()[target]
            key = spec.TABLES[table].key if table in spec.TABLES and table != "attributions" else ()
            equal = " AND ".join(
                f"held.{quoted(name)} IS NOT DISTINCT FROM "
                f"{f'new.{quoted(name)}' if name.lower() in columns else 'NULL'}"
                for name in [name for name in key if name in every] or every
            )
            rows = (
                f'SELECT new.* EXCLUDE ("#row") FROM (SELECT {cells}, rowid AS "#row" FROM {source.name(table)}) AS new'
                f' ANTI JOIN {merged.name(target)} AS held ON {equal} ORDER BY "#row"'
            )
        count -= merged.change(target, f"INSERT INTO {{}} BY NAME {rows}")
        source.drop(table)
        return count
    return 0


def _one_timezone(merged: FeedTables, notes: Notes) -> None:
    """A feed has one. Names for the same clocks become the first feed's, and the integrity check meets the others."""
    zones = [zone for (zone,) in merged.duck.execute(f"SELECT agency_timezone FROM {merged.rows('agency')}") if zone]
    for zone in sorted(set(zones[1:]) - set(zones[:1])):
        if show_the_same_time(zones[0], zone):
            merged.change("agency", "UPDATE {} SET agency_timezone = ? WHERE agency_timezone = ?", zones[0], zone)
            notes.warn(
                "time_zone", "agency.txt", f"The time zone {zone} is published as {zones[0]}, whose clocks agree."
            )


def show_the_same_time(*names: str) -> bool:
    moments = [clock.now() + timedelta(days=day) for day in range(2 * 365)]
    try:
        zones = [ZoneInfo(name) for name in names]
    except LookupError, ValueError, OSError:
        return False
    return all(len({moment.astimezone(zone).utcoffset() for zone in zones}) == 1 for moment in moments)


def _last_common_day(vendors: Sequence[Vendor]) -> tuple[str, str] | None:
    """The last day of the merge, and whose it is. Feeds of one agency, such as two seasons', count together."""
    ends: dict[object, list[tuple[str, str]]] = defaultdict(list)
    for vendor in vendors:
        tables, last_day = vendor.tables, vendor.tables.last_day
        stated = tables.duck.value(f"SELECT min(feed_end_date) FROM {tables.rows('feed_info')}")
        agencies = "SELECT min(published_id) FROM work.assigned WHERE source = ? AND kind = 'agency'"
        if end := stated or (last_day and last_day.replace("-", "")):
            ends[tables.duck.value(agencies, vendor.number) or vendor.number].append((end, vendor.key))
    return min(map(max, ends.values()), default=None)


def _one_feed_info(merged: FeedTables, last_day: tuple[str, str] | None, notes: Notes) -> None:
    if not merged.count("feed_info"):
        return
    ways = {
        "feed_start_date": "least(min({0}), CASE WHEN count({0}) > 0 THEN getvariable('last_day') END)",
        "feed_end_date": "getvariable('last_day')",
        "feed_version": "string_agg({0}, '+' ORDER BY rowid)",
        "feed_lang": "CASE WHEN count(DISTINCT lower({0})) > 1 THEN 'mul' ELSE arg_min({0}, rowid) END",
    }
    latest = merged.duck.value(f"SELECT max(feed_end_date) FROM {merged.rows('feed_info')}")
    if last_day and latest and last_day[0] < latest:
        notes.warn(
            "feed_end_date", last_day[1], f"It ends on {last_day[0]}, before another feed, and so does feed_info.txt."
        )
    merged.duck.set(last_day=last_day and last_day[0])
    cells = (
        f"{ways.get(name, 'arg_min_null({0}, rowid)').format(quoted(name))}::VARCHAR AS {quoted(name)}"
        for name in merged.columns()["feed_info"]
    )
    merged.rewrite("feed_info", f'SELECT {", ".join(cells)}, count(*) AS "#row" FROM feed_info')
