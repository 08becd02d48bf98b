"""An Overture dataset's served release and its contracts, and the search of places."""

from typing import Annotated, Any, cast

from fastapi import APIRouter, HTTPException, Query, Request, Response

from waypost.console import access, resources
from waypost.console.dataset_page import dataset_page
from waypost.console.datasets_api import dataset_named
from waypost.console.rendering import page
from waypost.errors import BadInputError, RefusedError
from waypost.lifecycle import generations
from waypost.overture.dataset import PREFIX, Overture
from waypost.overture.plan import Loaded
from waypost.places.searching import search_by_name
from waypost.stats.places_sections import places_sections
from waypost.store.database import Connection

router = APIRouter()

Text = Annotated[str, Query(max_length=300)]


@router.get("/places")
def places(request: Request, user: access.User, q: Text = "", near: Text = "") -> Response:
    with resources.reading() as connection:
        found = _search(connection, q, near) if q.strip() else None
    return _dataset_page(request, user, "places", q=q, near=near, found=found)


@router.get("/overture/{name}")
def overture(request: Request, name: str, user: access.User) -> Response:
    return _dataset_page(request, user, PREFIX + name)


@router.get("/places/contracts/{generation_id}")
def places_contract(request: Request, generation_id: int) -> Response:
    return _contract_page(request, "places", generation_id)


@router.get("/overture/{name}/contracts/{generation_id}")
def overture_contract(request: Request, name: str, generation_id: int) -> Response:
    return _contract_page(request, PREFIX + name, generation_id)


def _dataset_page(request: Request, user: access.User, name: str, **search: Any) -> Response:
    dataset = cast("Overture", dataset_named(name))
    with resources.with_status() as (connection, status):
        head = generations.head(connection, name).generation
        return dataset_page(
            request,
            user,
            connection,
            status,
            dataset,
            "overture",
            sections=places_sections(dataset.summary(head, is_detailed=True) if head else None, dataset.noun),
            progress=dataset.progress(connection),
            storage=dataset.stored_bytes(connection),
            **search,
        )


def _contract_page(request: Request, name: str, generation_id: int) -> Response:
    dataset = cast("Overture", dataset_named(name))
    with resources.reading() as connection:
        found = generations.select(connection, "job = %s AND id = %s AND published_at NOTNULL", name, generation_id)
    if not found:
        raise HTTPException(404, f"{name} has no such contract. Its page lists those that it has.")
    sections = places_sections(dataset.summary(found[0], is_detailed=True), dataset.noun)
    contract = Loaded.model_validate(found[0].record)
    return page(request, "contract", dataset=dataset, contract=contract, sections=sections)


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
