"""A timetable's state, and a stop's next departures."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from psycopg import sql

from waypost.paths import sql_file
from waypost.realtime.faults import KINDS
from waypost.store.database import scalar
from waypost.timetables import api
from waypost.timetables.boards import MOST_STOPS, alerts_at, find_stops, next_departures
from waypost.timetables.live_states import WHY_NOT_LIVE
from waypost.web import access, resources
from waypost.web.dataset_page import dataset_page
from waypost.web.resources import dataset_named

router = APIRouter()
public = api.router

Typed = Annotated[str, Query(max_length=200)]


@router.get("/timetables/{feed}")
def timetable(request: Request, feed: str, user: access.User, stop: Typed = "", at: Typed = "") -> Response:
    dataset = dataset_named(f"timetable_{feed}")
    with resources.with_status() as (connection, status):
        found = find_stops(connection, dataset.name, stop.replace("\0", "").strip()) if status[dataset.name] else []
        chosen = next((one for one in found if one.stop_id == at), found[0] if found else None)
        board = next_departures(connection, dataset.name, chosen.stop_id) if chosen else []
        shown: dict[str, Any] = {"stop": stop, "found": found, "chosen": chosen, "board": board, "most": MOST_STOPS}
        shown["alerts"] = alerts_at(connection, dataset.name, chosen.stop_id, board) if chosen else []
        shown |= {"WHY_NOT_LIVE": WHY_NOT_LIVE, "FAULTS": KINDS}
        return dataset_page(request, user, connection, status, dataset, "timetables/timetable", **shown)


@router.get("/timetables/{feed}/lines")
def lines(feed: str) -> Response:
    """The routes as one GeoJSON geometry, to draw the vehicles on."""
    schema = sql.Identifier(dataset_named(f"timetable_{feed}").name)
    with resources.reading() as connection:
        found = scalar(connection, sql.SQL(sql_file("timetables/lines")).format(schema=schema))
    return Response(found, media_type="application/geo+json")
