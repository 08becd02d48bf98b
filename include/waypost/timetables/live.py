"""Keep a timetable's live tables at the latest message of each of its realtime feeds."""

import json
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from psycopg import sql
from psycopg.types.json import Jsonb

from waypost import clock
from waypost.errors import RefusedError
from waypost.feeds import published
from waypost.feeds.seasons import FeedSource
from waypost.feeds.wiring import life_seconds
from waypost.formats.realtime_tables import decode
from waypost.lifecycle import generations
from waypost.paths import sql_file
from waypost.realtime.faults import CLOCK_SECONDS
from waypost.realtime.resolving import Resolver
from waypost.realtime.runs import Names
from waypost.realtime.schedule import TABLES, Schedule
from waypost.registry import catalog, windows
from waypost.registry.context import Registry
from waypost.store.copy import copy_from
from waypost.store.database import Connection, advisory_lock, consistent_read
from waypost.store.layout import Layout, columns_of, served_rows
from waypost.timetables import live_rows, views
from waypost.timetables.live_rows import Row
from waypost.timetables.settings import PREFIX, TimetableSettings, live_window
from waypost.timetables.vendor_ids import names_by_feed

_TABLES = {"trips": "live_runs", "vehicles": "live_vehicles", "alerts": "live_alerts"}
_LONGEST_KEY = 600
_FEEDS_AT_ONCE = 8


@dataclass(frozen=True)
class _Served:
    """A generation in memory."""

    generation: int
    published_at: datetime | None
    schedule: Schedule
    source: FeedSource
    built_from: list[object] | None
    # By table, the statement that replaces one feed's rows.
    statements: dict[str, sql.Composed]


_served: dict[str, _Served] = {}


def update(registry: Registry, layout: Layout) -> None:
    """A few feeds at a time, so that new messages need not wait while all are read for a new timetable."""
    short_name = layout.job.removeprefix(PREFIX)
    feeds = list(dict.fromkeys(TimetableSettings.of(registry.config).timetables[short_name].realtime))
    with registry.connect() as connection, advisory_lock(connection, live_window(layout.job)):
        for _ in range(len(feeds) // _FEEDS_AT_ONCE + 1):
            served = _load(registry, connection, layout)
            with connection.transaction():
                if _update_newest(registry, connection, layout, served, feeds) < _FEEDS_AT_ONCE:
                    return
                windows.arrive(connection, [live_window(layout.job)], layout.job)


def _update_newest(
    registry: Registry, connection: Connection, layout: Layout, served: _Served | None, feeds: list[str]
) -> int:
    covered = "DELETE FROM waypost.arrivals WHERE pipeline = %s RETURNING cause"
    causes = {cause for (cause,) in connection.execute(covered, (live_window(layout.job),))}
    if served is None:
        return 0
    if windows.CONFIGURATION in causes:
        _forget(connection, layout, feeds)
    wanted = {"dataset": layout.job, "feeds": feeds, "generation": served.generation, "most": _FEEDS_AT_ONCE}
    due = catalog.get_versions(connection, connection.execute(sql_file("timetables/live_due"), wanted).fetchall())
    names = _names(registry, layout.job.removeprefix(PREFIX), [version.asset for version in due], served)
    for version in due:
        _take(registry, connection, layout.job, served, version, names(version.asset), feeds.index(version.asset))
    return len(due)


def _load(registry: Registry, connection: Connection, layout: Layout) -> _Served | None:
    query = (
        "SELECT id, published_at FROM waypost.heads JOIN waypost.generations ON id = generation WHERE heads.job = %s"
    )
    if (head := connection.execute(query, (layout.job,)).fetchone()) is None:
        return None
    if (known := _served.get(layout.job)) and (known.generation, known.published_at) == head:
        return known
    views.ensure_live(connection, layout)
    with consistent_read(connection):
        if (generation := generations.head(connection, layout.job).generation) is None:
            return None
        tables = {
            name: copy_from(connection, served_rows(layout, name).as_string(), types) for name, types in TABLES.items()
        }
        years = connection.execute(
            sql.SQL("SELECT service_id, year, days FROM {}").format(layout.view("service_years"))
        )
        services = {(service, year): days for service, year, days in years}
        zone = views.zone_of(connection, layout.job).key
    source = FeedSource.model_validate(generation.record["sources"]["gtfs"])
    pipeline = registry.config.wiring.producers.get(source.asset)
    statements = {
        table: sql.SQL(sql_file("timetables/live_replace")).format(
            table=layout.parent(table),
            columns=sql.SQL(", ").join(
                sql.Identifier(one.name) for one in columns_of(connection, layout.parent(table))
            ),
        )
        for table in _TABLES.values()
    }
    built_from = published.built_from(connection, pipeline, source.digest) if pipeline else None
    schedule = Schedule(tables, services, zone)
    _served[layout.job] = _Served(generation.id, generation.published_at, schedule, source, built_from, statements)
    return _served[layout.job]


def _names(registry: Registry, timetable: str, feeds: Sequence[str], served: _Served) -> Callable[[str], Names]:
    running = served.source.serving_at(clock.now())[0]
    if running.name == served.source.serving[0].name:
        return names_by_feed(registry, timetable, feeds, served.built_from, clock.now())
    # A season has begun, and no run has yet given it its own ids.
    schedule = served.schedule
    known: dict[str, Container[str]] = {"trip": schedule.trips, "stop": schedule.stops.by_id, "route": schedule.routes}
    return lambda _: lambda kind, name: running.prefix + name if running.prefix + name in known.get(kind, ()) else name


def _take(
    registry: Registry,
    connection: Connection,
    name: str,
    served: _Served,
    version: catalog.Version,
    names: Names,
    rank: int,
) -> None:
    feed, stated, received = version.asset, version.facts.get("header_timestamp"), version.created_at.timestamp()
    resolver, problem = Resolver(served.schedule, names), None
    try:
        content = registry.blobs.read(version.digest, feed)
    except RefusedError:
        content = b"\xff"
    messages = decode([content], [stated or received])
    updates, positions = resolver.updates(messages), resolver.positions(messages)
    ages = np.concatenate([one.sent - one.measured for one in (updates.trips, positions.trips)])
    if messages.unreadable:
        problem = "unreadable"
    elif stated and stated > received + CLOCK_SECONDS:
        problem = "clock"
    elif len(ages) and ages.min() > live_rows.OLD_SECONDS:
        problem = "frozen"
    resolver.faults.add(problem or "", [feed] if problem else [])

    rows: dict[str, Iterable[Row]] = {
        "trips": live_rows.run_rows(resolver, updates) if len(updates.relationship) else (),
        "vehicles": live_rows.vehicle_rows(resolver, positions) if len(positions.lon) else (),
        "alerts": live_rows.alert_rows(names, messages),
    }
    query = "SELECT trips, vehicles, alerts FROM waypost.live_feeds WHERE (dataset, feed) = (%s, %s)"
    counts = dict(zip(_TABLES, connection.execute(query, (name, feed)).fetchone() or (1, 1, 1), strict=True))
    for kind, table in _TABLES.items():
        # Of two entities for one thing, the later counts.
        keyed = {row["key"][:_LONGEST_KEY].replace("\0", ""): row for row in rows[kind]}
        if keyed or counts[kind]:
            given = [row | {"key": key, "feed": feed, "rank": rank} for key, row in keyed.items()]
            # Postgres takes no NUL. An escaped backslash is set aside, so that what follows it is not taken for one.
            text = json.dumps(given).replace("\\\\", "\\u005c").replace("\\u0000", "")
            connection.execute(served.statements[table], {"feed": feed, "rows": text})
        counts[kind] = len(keyed)

    asset = registry.config.asset(feed)
    told = {"dataset": name, "feed": feed, "version": version.id, "generation": served.generation, "problem": problem}
    told |= {
        "sent_at": stated and min(stated, received),
        "received_at": version.created_at,
        "faults": Jsonb(resolver.faults.listed()),
    }
    told |= {"life": life_seconds(asset, "trip_updates"), "life_of_alerts": life_seconds(asset, "alerts")}
    connection.execute(sql_file("timetables/live_note"), told | counts)


def _forget(connection: Connection, layout: Layout, feeds: list[str]) -> None:
    """All are read again, under the settings as they are now."""
    connection.execute("DELETE FROM waypost.live_feeds WHERE dataset = %s", (layout.job,))
    for table in _TABLES.values():
        connection.execute(sql.SQL("DELETE FROM {} WHERE feed <> ALL(%s)").format(layout.parent(table)), (feeds,))
