"""An Overture dataset's served release and its contracts, and the search of places."""

from typing import Annotated, cast

from fastapi import APIRouter, HTTPException, Query, Request, Response

from waypost.console import access, resources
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

_CONTRACTS = 24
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


def _dataset_page(request: Request, user: access.User, name: str, **search: object) -> Response:
    dataset = cast("Overture", dataset_named(name))
    with resources.with_status() as (connection, status):
        head = generations.head(connection, name).generation
        published = generations.recently_published(connection, name, _CONTRACTS)
        return page(
            request,
            "overture",
            dataset=dataset,
            head=head,
            told=status["datasets"].get(name),
            sections=places_sections(dataset.summary(head, is_detailed=True) if head else None, dataset.noun),
            contracts=[
                dataset.summary(one) | {"state": "rolled_back" if one.rolled_back_at else one.state}
                for one in published
            ],
            progress=dataset.progress(connection),
            storage=dataset.stored_bytes(connection),
            can_run=access.can_run(user, dataset.dag_id),
            **search,
        )


def _contract_page(request: Request, name: str, generation_id: int) -> Response:
    dataset = cast("Overture", dataset_named(name))
    with resources.reading() as connection:
        published = generations.recently_published(connection, name, _CONTRACTS)
    for generation in published:
        if generation.id == generation_id:
            sections = places_sections(dataset.summary(generation, is_detailed=True), dataset.noun)
            contract = Loaded.model_validate(generation.record)
            return page(request, "contract", dataset=dataset, contract=contract, sections=sections)
    raise HTTPException(404, f"There is no such contract among the recent ones. {name}.releases has them all.")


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
