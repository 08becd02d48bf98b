"""Assets, pipelines and their runs."""

from collections import defaultdict

from fastapi import APIRouter, HTTPException, Request, Response

from waypost import datasets
from waypost.config import Config
from waypost.config.wiring import dag_id
from waypost.console import access, resources
from waypost.console.rendering import page
from waypost.registry import catalog, pipeline_runs, promoting
from waypost.registry.locations import redact

router = APIRouter()

_ROWS = 30


@router.get("/registry")
def registry(request: Request) -> Response:
    config = resources.config_or_problem()[0]
    with resources.with_status() as (_, status):
        assets = {key: status["assets"].get(key) for key in sorted({*config.wiring.assets, *status["assets"]})}
    return page(request, "registry", assets=assets, readers=_readers(config), status=status)


@router.get("/registry/assets/{key:path}")
def asset(request: Request, key: str, user: access.User) -> Response:
    config = resources.config_or_problem()[0]
    settings = config.wiring.assets.get(key)
    with resources.with_status() as (connection, status):
        state = status["assets"].get(key)
        if not (settings or state):
            raise HTTPException(404, f"There is no asset {key}.")
        versions, fetches = catalog.recent_versions(connection, key, _ROWS), catalog.recent_fetches(connection, key, 10)
    is_pushed = settings is not None and not settings.url and key not in config.wiring.producers
    return page(
        request,
        "asset",
        key=key,
        settings=settings,
        source=settings and settings.url and redact(settings.url),
        state=state,
        readers=_readers(config)[key],
        versions=versions,
        fetches=fetches,
        targets=promoting.targets(config, key)
        if settings and settings.format != "realtime" and access.can_push(user)
        else [],
        can_upload=is_pushed and access.can_push(user),
    )


@router.get("/registry/pipelines/{name}")
def pipeline(request: Request, name: str, user: access.User) -> Response:
    if name not in resources.config_or_problem()[0].pipelines:
        raise HTTPException(404, f"There is no pipeline {name}.")
    with resources.with_status() as (connection, status):
        return page(
            request,
            "pipeline",
            name=name,
            dag_id=dag_id(name),
            state=status["pipelines"][name],
            told=status["datasets"][dag_id(name)],
            runs=pipeline_runs.recent(connection, name, _ROWS),
            can_run=access.can_run(user, dag_id(name)),
        )


def _readers(config: Config) -> dict[str, dict[str, str]]:
    """By asset, the datasets that it feeds, each with its page."""
    readers: dict[str, dict[str, str]] = defaultdict(dict)
    for dataset in datasets.all_in(config):
        for key in dataset.input_assets:
            readers[key][dataset.status_path[-1]] = dataset.page
    return readers
