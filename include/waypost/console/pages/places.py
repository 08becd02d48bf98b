"""The served release, its contracts, and search."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from waypost.console import access, resources
from waypost.console.dag_runs import dag_states
from waypost.console.rendering import page
from waypost.errors import BadInputError, RefusedError
from waypost.places import reporting
from waypost.places.contract import Contract
from waypost.places.searching import search_by_name
from waypost.stats.places_sections import places_sections
from waypost.store import generations
from waypost.store.database import Connection

router = APIRouter()

_CONTRACTS = 24
Text = Annotated[str, Query(max_length=300)]


@router.get("/places")
def places(request: Request, user: access.User, q: Text = "", near: Text = "") -> Response:
    with resources.reading() as connection:
        head = generations.head(connection, "places").generation
        published = generations.recently_published(connection, "places", _CONTRACTS)
        return page(
            request,
            "places",
            head=head,
            predecessor=head and generations.rollback_target(connection, head),
            sections=places_sections(reporting.described(head) if head else None),
            contracts=[reporting.summary(generation) | {"state": generation.state} for generation in published],
            progress=reporting.progress(connection),
            dag=dag_states(connection, ["places_refresh"]).get("places_refresh"),
            storage=reporting.stored_bytes(connection),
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
            sections = places_sections(reporting.described(generation))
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
