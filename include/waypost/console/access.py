"""Who may do what. Airflow leaves a plugin's routes open, so each one names its rule."""

from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from fastapi import Depends, HTTPException, Request


async def logged_in(request: Request) -> BaseUser:
    return await get_user(request, None, await bearer_scheme(request))


User = Annotated[BaseUser, Depends(logged_in)]


def may_read(user: User) -> None:
    _require(get_auth_manager().is_authorized_asset(method="GET", user=user))


def may_push(request: Request, user: User) -> None:
    _refuse_other_sites(request)
    _require(get_auth_manager().is_authorized_asset(method="POST", user=user))


def _refuse_other_sites(request: Request) -> None:
    """The login cookie also goes with a form posted from another port or subdomain."""
    _require(request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin")


def _require(is_allowed: bool) -> None:
    if not is_allowed:
        raise HTTPException(403, "Forbidden")
