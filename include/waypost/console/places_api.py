"""Search the published places."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from waypost.console import resources
from waypost.errors import BadInputError
from waypost.places.meaning import search_by_meaning
from waypost.places.searching import search_by_name

router = APIRouter(prefix="/api/places")

Words = Annotated[str, Query(min_length=1, max_length=300)]
Limit = Annotated[int, Query(ge=1, le=100)]


@router.get("/search")
def search(q: Words, lon: float | None = None, lat: float | None = None, limit: Limit = 10) -> list[dict[str, Any]]:
    with resources.connect() as connection:
        return search_by_name(connection, q, None if lon is None or lat is None else (lon, lat), limit)


@router.get("/similar")
def similar(
    q: Words,
    west: float | None = None,
    south: float | None = None,
    east: float | None = None,
    north: float | None = None,
    lon: float | None = None,
    lat: float | None = None,
    limit: Limit = 10,
) -> list[dict[str, Any]]:
    with resources.connect() as connection:
        return search_by_meaning(
            connection, q, _whole("box", west, south, east, north), limit, _whole("position", lon, lat)
        )


def _whole(what: str, *parts: float | None) -> Any:
    if None in parts and any(part is not None for part in parts):
        raise BadInputError(f"The {what} lacks one of its {len(parts)} numbers.")
    return None if None in parts else parts
