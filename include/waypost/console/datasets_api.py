"""The status, and deciding what a dataset serves. A request names what it saw, so that sending it twice acts once."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from waypost.lifecycle import going_back, leaving, publishing
from waypost.lifecycle.actions import Actor
from waypost.paths import Home
from waypost.web import resources
from waypost.web.access import Changed, User

router = APIRouter(prefix="/api")


@router.get("/status")
def status() -> dict[str, Any]:
    with resources.with_status() as (_, found):
        return found


def _actor(user: User, note: str = "") -> Actor:
    return Actor(user.get_name(), note)


By = Annotated[Actor, Depends(_actor)]


@router.post("/{name}/approve")
def approve(dataset: Changed, generation: int, by: By) -> dict[str, str]:
    with resources.connect() as connection:
        return {"detail": publishing.approve(connection, Home.from_environment(), dataset, generation, by)}


@router.post("/{name}/reject")
def reject(
    dataset: Changed, generation: int, by: By, inputs: Annotated[list[str] | None, Query(alias="input")] = None
) -> dict[str, str]:
    with resources.connect() as connection:
        return {"detail": leaving.reject(connection, dataset, generation, inputs or (), by)}


@router.post("/{name}/rollback")
def rollback(dataset: Changed, generation: int, by: By, to: int | None = None, pin: bool = False) -> dict[str, str]:
    with resources.connect() as connection:
        return {"detail": going_back.roll_back(connection, Home.from_environment(), dataset, to, pin, generation, by)}


@router.post("/{name}/resume")
def resume(dataset: Changed, by: By) -> dict[str, str]:
    with resources.connect() as connection:
        return {"detail": leaving.resume(connection, dataset, by)}
