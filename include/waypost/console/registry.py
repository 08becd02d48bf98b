"""The registry, and an asset with its versions."""

from collections import defaultdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from waypost.config import Config
from waypost.lifecycle import datasets, withdrawals
from waypost.lifecycle.status import details_of
from waypost.registry import catalog, promoting
from waypost.registry.locations import redact
from waypost.web import access, resources
from waypost.web.paging import paged
from waypost.web.rendering import page

router = APIRouter()

Version = Annotated[int | None, Query(ge=1, le=2**62)]


@router.get("/registry")
def registry(request: Request) -> Response:
    config = resources.config_or_problem()[0]
    with resources.with_status() as (_, status):
        assets = {key: status["assets"].get(key) for key in sorted({*config.wiring.assets, *status["assets"]})}
    listed = [one for one in datasets.all_in(config) if one.registry_card]
    cards = [(one, status["datasets"][one.name], details_of(status, one)) for one in listed]
    return page(request, "console/registry", assets=assets, readers=_readers(config), cards=cards)


@router.get("/registry/assets/{key:path}")
def asset(request: Request, key: str, user: access.User, version: Version = None) -> Response:
    """An asset's page. With `version`, the list starts at that one."""
    config = resources.config_or_problem()[0]
    settings = config.wiring.assets.get(key)
    with resources.with_status() as (connection, status):
        state = status["assets"].get(key)
        if not (settings or state):
            raise HTTPException(404, f"There is no asset {key}. The Registry lists those in waypost.toml.")
        listed = partial(catalog.recent_versions, connection, key, before=version and version + 1)
        versions = paged(request, "versions", listed)
        fetches = paged(request, "fetches", partial(catalog.recent_fetches, connection, key), 10)
        withdrawn = withdrawals.current(connection)
    is_pushed = settings is not None and not settings.url and key not in config.wiring.producers
    return page(
        request,
        "console/asset",
        key=key,
        settings=settings,
        source=settings and settings.url and redact(settings.url),
        state=state,
        readers=_readers(config)[key],
        versions=versions,
        sought=version,
        withdrawn=withdrawn,
        fetches=fetches,
        targets=promoting.targets(config, key)
        if settings and settings.format != "realtime" and access.can_push(user)
        else [],
        producer=next((one for one in datasets.all_in(config) if key in one.output_assets), None),
        can_preview=any(one.can_preview(key) for one in datasets.all_in(config)),
        can_upload=is_pushed and access.can_push(user),
    )


def _readers(config: Config) -> dict[str, dict[str, str]]:
    """By asset, the datasets that it feeds, each with its page."""
    readers: dict[str, dict[str, str]] = defaultdict(dict)
    for dataset in datasets.all_in(config):
        for key in dataset.input_assets:
            readers[key][dataset.status_path[-1]] = dataset.page
    return readers
