"""Deciding on matches and problems. It takes the permission to run the dataset's DAG."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Request, Response

from waypost import datasets
from waypost.console import access, resources
from waypost.console.datasets_api import Changed, Named
from waypost.console.files import download
from waypost.review import decisions

router = APIRouter(prefix="/api/{name}/decisions")


@router.get("")
def listed(dataset: Named, undone: bool = False) -> list[dict[str, Any]]:
    with resources.reading() as connection:
        return decisions.listed(connection, datasets.reviewed(dataset), undone)


@router.post("")
def decide(dataset: Changed, user: access.User, given: Annotated[dict[str, Any], Body()]) -> dict[str, Any]:
    with resources.connect() as connection:
        request = decisions.request_of(given)
        made = decisions.decide(connection, datasets.reviewed(dataset), request, user.get_name())
    return {"id": made, "detail": decisions.receipt(made, request)}


@router.post("/{decision}/undo")
def undo(dataset: Changed, user: access.User, decision: int) -> dict[str, str]:
    with resources.connect() as connection:
        decisions.undo(connection, datasets.reviewed(dataset), decision, user.get_name())
    return {"detail": f"Decision {decision} is undone."}


@router.get("/export")
def export(dataset: Named) -> Response:
    with resources.reading() as connection:
        text = decisions.export(connection, datasets.reviewed(dataset))
    return download(text.encode(), "application/json", f"{dataset.name}_decisions.json")


@router.post("/import")
async def import_(dataset: Changed, request: Request) -> dict[str, Any]:
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        decisions.require_importable(len(content))

    def store() -> int:
        with resources.connect() as connection:
            return decisions.import_(connection, datasets.reviewed(dataset), bytes(content))

    new = await to_thread.run_sync(store)
    return {"new": new, "detail": f"New decisions: {new:,}."}
