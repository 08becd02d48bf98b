"""The status, and deciding what a dataset serves. A request names what it saw, so that sending it twice acts once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request

from waypost import datasets
from waypost.console import access, resources
from waypost.errors import RefusedError
from waypost.lifecycle import publishing
from waypost.lifecycle.dataset import Dataset
from waypost.paths import Home
from waypost.store.database import Connection

router = APIRouter(prefix="/api")


def dataset_named(name: str) -> Dataset:
    config, problem = resources.config_or_problem()
    try:
        return datasets.named(config, name)
    except RefusedError as error:
        raise HTTPException(409 if problem else 404, problem or str(error)) from None


Named = Annotated[Dataset, Depends(dataset_named)]


def _to_change(dataset: Named, request: Request, user: access.User) -> Dataset:
    access.may_run(request, user, dataset.dag_id)
    return dataset


Changed = Annotated[Dataset, Depends(_to_change)]


@router.get("/status")
def status() -> dict[str, Any]:
    with resources.with_status() as (_, found):
        return found


@router.post("/{name}/approve")
def approve(dataset: Changed, generation: int) -> dict[str, str]:
    with _exporting(dataset) as connection:
        return {"detail": publishing.approve(connection, Home.from_environment(), dataset, generation)}


@router.post("/{name}/rollback")
def rollback(dataset: Changed, generation: int, to: int | None = None, pin: bool = False) -> dict[str, str]:
    with _exporting(dataset) as connection:
        return {"detail": publishing.roll_back(connection, Home.from_environment(), dataset, to, pin, generation)}


@router.post("/{name}/resume")
def resume(dataset: Changed) -> dict[str, str]:
    with resources.connect() as connection:
        return {"detail": publishing.resume(connection, dataset)}


@contextmanager
def _exporting(dataset: Dataset) -> Iterator[Connection]:
    with resources.connect() as connection:
        yield connection
        dataset.export(connection, Home.from_environment())
