"""The map and list of problems, and their downloads."""

from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from waypost.console import resources
from waypost.console.files import download
from waypost.console.rendering import page
from waypost.errors import RefusedError
from waypost.lifecycle import generations
from waypost.lifecycle.generations import Generation
from waypost.paths import Home
from waypost.stops import problem_list
from waypost.stops.problem_files import Format, problems_file
from waypost.stops.problem_list import Filter
from waypost.stops.record import Record
from waypost.store.blobs import Blobs
from waypost.store.database import Connection
from waypost.tabular.geojson import read_polygons
from waypost.tabular.text import Reading, read_text

router = APIRouter()

_PAGE_ROWS = 50
_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json", "parquet": "application/vnd.apache.parquet"}
Text = Annotated[str, Query(max_length=200)]


def _filter(type: Text = "", priority: Literal["", "1", "2", "3"] = "", operator: Text = "", q: Text = "") -> Filter:
    return Filter(type, int(priority) if priority else None, operator, q.strip())


Wanted = Annotated[Filter, Depends(_filter)]


def _published(connection: Connection, seen: int | None = None) -> Generation:
    """Entries are numbered within a generation, so a page from an earlier one must not mix with this one."""
    head = generations.head(connection, "stops").generation
    if head is None:
        raise RefusedError("No stops are published yet.")
    if seen not in (None, head.id):
        raise RefusedError("The stops were refreshed. Reload the page.")
    return head


def _listing(connection: Connection, wanted: Filter, start: int) -> dict[str, Any]:
    total, rows = problem_list.worst_first(connection, wanted, _PAGE_ROWS, start)
    return {"rows": rows, "total": total, "start": start, "step": _PAGE_ROWS}


@router.get("/problems")
def problems(request: Request, wanted: Wanted) -> Response:
    with resources.reading() as connection:
        if (head := generations.head(connection, "stops").generation) is None:
            return page(request, "problems", generation=None)
        operators, listing = problem_list.operators(connection), _listing(connection, wanted, 0)
    return page(request, "problems", generation=head.id, wanted=wanted, operators=operators, **listing)


@router.get("/problems/list")
def rows(
    request: Request, wanted: Wanted, start: Annotated[int, Query(ge=0, le=10**9)] = 0, generation: int | None = None
) -> Response:
    with resources.reading() as connection:
        _published(connection, generation)
        return page(request, "problem_list", **_listing(connection, wanted, start))


@router.get("/problems/points")
def points(wanted: Wanted, generation: int | None = None) -> Response:
    with resources.reading() as connection:
        _published(connection, generation)
        return Response(problem_list.points_json(connection, wanted), media_type="application/json")


@router.get("/problems/entries/{entry}")
def entry(request: Request, entry: int, generation: int | None = None) -> Response:
    with resources.reading() as connection:
        _published(connection, generation)
        _, found = problem_list.worst_first(connection, Filter(entry=entry), _PAGE_ROWS)
    if not found:
        raise HTTPException(404, "This entry has no problem.")
    return page(request, "problem_entry", entry=found[0], problems=found)


@router.get("/problems/border")
def border() -> Response:
    with resources.reading() as connection:
        source = Record.of(_published(connection)).sources["border"]
    with suppress(RefusedError):
        return Response(_outline(source.digest, source.reading), media_type="application/geo+json")
    return Response('{"type": "MultiLineString", "coordinates": []}', media_type="application/geo+json")


@router.get("/problems.{kind}")
def as_file(kind: Format, wanted: Wanted) -> Response:
    with resources.reading() as connection:
        _published(connection)
        return download(problems_file(connection, wanted, kind), _MEDIA_TYPES[kind], f"problems.{kind}")


@lru_cache(maxsize=1)
def _outline(digest: str, reading: Reading) -> str:
    import shapely

    text = read_text(Blobs(Home.from_environment()).intact_path(digest, "the border"), "The border", reading)
    return str(shapely.to_geojson(read_polygons(text, "The border").simplify(0.0005).boundary))
