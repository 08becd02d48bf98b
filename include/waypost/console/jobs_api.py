"""The status, and rollback."""

from typing import Any, Literal

from fastapi import APIRouter, Request

from waypost.console import access, resources
from waypost.paths import Home
from waypost.rollback import roll_back
from waypost.status import read_status

router = APIRouter(prefix="/api")


@router.get("/status")
def status() -> dict[str, Any]:
    with resources.reading() as connection:
        return read_status(connection, resources.config_or_problem()[0])


@router.post("/{job}/rollback")
def rollback(job: Literal["stops", "places"], generation: int, request: Request, user: access.User) -> dict[str, str]:
    """It names the generation to leave, so that a request sent twice goes back once."""
    access.may_run(request, user, f"{job}_refresh")
    said: list[str] = []
    with resources.connect() as connection:
        roll_back(connection, Home.from_environment(), job, said.append, only_from=generation)
    return {"detail": " ".join(said)}
