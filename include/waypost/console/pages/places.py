"""The served release, its contracts, and search."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from waypost.console import access, resources
from waypost.console.rendering import page
from waypost.errors import BadInputError, RefusedError
from waypost.lifecycle import generations
from waypost.places.contract import Contract, summary
from waypost.places.dataset import progress, stored_bytes
from waypost.places.searching import search_by_name
from waypost.stats.places_sections import places_sections
from waypost.store.database import Connection

router = APIRouter()

_CONTRACTS = 24
Text = Annotated[str, Query(max_length=300)]


@router.get("/places")
def places(request: Request, user: access.User, q: Text = "", near: Text = "") -> Response:
    with resources.with_status() as (connection, status):
        head = generations.head(connection, "places").generation
        published = generations.recently_published(connection, "places", _CONTRACTS)
        return page(
            request,
            "places",
            head=head,
            told=status["datasets"].get("places"),
            sections=places_sections(summary(head, is_detailed=True) if head else None),
            contracts=[
                summary(one) | {"state": "rolled_back" if one.rolled_back_at else one.state} for one in published
            ],
            progress=progress(connection),
            storage=stored_bytes(connection),
            can_run=access.can_run(user, "places_refresh"),
            q=q,
            near=near,
            found=_search(connection, q, near) if q.strip() else None,
        )


@router.get("/places/contracts/{generation_id}")
def contract(request: Request, generation_id: int) -> Response:
    with resources.reading() as connection:
        published = generations.recently_published(connection, "places", _CONTRACTS)
    for generation in published:
        if generation.id == generation_id:
            sections = places_sections(summary(generation, is_detailed=True))
            return page(request, "contract", contract=Contract.of(generation), sections=sections)
    raise HTTPException(404, "There is no such contract among the recent ones. `places.releases` has them all.")


def _search(connection: Connection, words: str, near: str) -> list[dict[str, object]] | str:
    """The places, or why there are none."""
    try:
        return search_by_name(connection, words, _position(near) if near.strip() else None, 20)
    except RefusedError as error:
        return str(error)


def _position(text: str) -> tuple[float, float]:
    try:
        lon, lat = map(float, text.replace(",", " ").split())
    except ValueError:
        raise BadInputError("Write the position as longitude and latitude, such as 7.44, 46.95.") from None
    return lon, lat
