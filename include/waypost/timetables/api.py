"""A timetable's stops, departures, vehicles and alerts as JSON."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from anyio import from_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from psycopg import sql

from waypost import clock
from waypost.errors import BadInputError
from waypost.store.database import Connection, records, scalar
from waypost.timetables import boards
from waypost.timetables.settings import PREFIX, TimetableSettings
from waypost.timetables.views import live_edition, zone_of
from waypost.web import access, resources

router = APIRouter(prefix="/api/timetables/{name}")
Text = Annotated[str, Query(max_length=200)]
_LONGEST_WINDOW = timedelta(days=7)


def _schema(name: str, request: Request, response: Response) -> str:
    """A stranger is not told which timetables there are."""
    section = TimetableSettings.of(resources.config_or_problem()[0]).timetables.get(name)
    if section and section.public:
        response.headers["Access-Control-Allow-Origin"] = "*"
    else:
        access.may_read(from_thread.run(access.logged_in, request))
    response.headers["Cache-Control"] = "no-store"
    return resources.dataset_named(PREFIX + name).name


Schema = Annotated[str, Depends(_schema)]


@router.get("/stops")
def stops(schema: Schema, q: Text = "") -> list[dict[str, Any]]:
    with _reading(schema) as (connection, _):
        return [asdict(one) for one in boards.find_stops(connection, schema, q.strip())]


@router.get("/departures")
def departures(
    schema: Schema,
    stop_id: Text,
    since: Annotated[datetime | None, Query(alias="from")] = None,
    until: datetime | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[dict[str, Any]]:
    """A time without an offset is in the feed's zone."""
    with _reading(schema) as (connection, zone):
        since, until = (one and (one if one.tzinfo else one.replace(tzinfo=zone)) for one in (since, until))
        since = since or clock.now()
        if not (1970 < since.year < 2200 and timedelta() <= (until or since) - since <= _LONGEST_WINDOW):
            raise BadInputError(f"`until` must be after `from`, by at most {_LONGEST_WINDOW.days} days.")
        known = sql.SQL("SELECT true FROM {}.stops WHERE stop_id = %s").format(sql.Identifier(schema))
        if not scalar(connection, known, (stop_id,)):
            raise HTTPException(404, "The timetable has no such stop. `stops?q=` finds one.")
        return _local(
            boards.departures_between(connection, schema, stop_id, since, until or since + timedelta(hours=2), limit),
            zone,
        )


@router.get("/vehicles")
def vehicles(schema: Schema, route_id: Text = "") -> list[dict[str, Any]]:
    with _reading(schema) as (connection, zone):
        found = _of_view(connection, schema, "vehicles WHERE %s IN ('', route_id) ORDER BY vehicle_id", route_id)
        return _local([{name: value for name, value in row.items() if name != "geom"} for row in found], zone)


@router.get("/alerts")
def alerts(schema: Schema, stop_id: Text = "") -> list[dict[str, Any]]:
    with _reading(schema) as (connection, zone):
        if stop_id:
            return _local(
                boards.alerts_at(connection, schema, stop_id, boards.next_departures(connection, schema, stop_id)), zone
            )
        return _local(_of_view(connection, schema, "alerts ORDER BY alert_id"), zone)


@router.get("/feeds")
def feeds(schema: Schema) -> list[dict[str, Any]]:
    with _reading(schema) as (connection, zone):
        return _local(_of_view(connection, schema, "realtime_feeds ORDER BY feed"), zone)


@contextmanager
def _reading(schema: str) -> Iterator[tuple[Connection, ZoneInfo]]:
    with resources.reading() as connection:
        if not scalar(connection, "SELECT generation FROM waypost.heads WHERE job = %s", (schema,)):
            raise HTTPException(404, "This timetable is not published yet.")
        yield connection, zone_of(connection, schema)


def _of_view(connection: Connection, schema: str, view: Any, *values: object) -> list[dict[str, Any]]:
    query = sql.SQL("SELECT * FROM {}.{}").format(sql.Identifier(schema), sql.SQL(view))
    return records(connection, query, values) if live_edition(connection, schema) else []


def _local(rows: list[dict[str, Any]], zone: ZoneInfo) -> list[dict[str, Any]]:
    return [
        {name: one.astimezone(zone) if isinstance(one, datetime) else one for name, one in row.items()} for row in rows
    ]
