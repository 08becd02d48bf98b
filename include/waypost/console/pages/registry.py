"""Assets, pipelines and their runs."""

from fastapi import APIRouter, HTTPException, Request, Response

from waypost.config import Config
from waypost.config.wiring import dag_id
from waypost.console import access, resources
from waypost.console.rendering import page
from waypost.registry import catalog, runs, windows
from waypost.registry.health import asset_states
from waypost.registry.locations import redact
from waypost.status import describe_asset, describe_pipeline, read_status

router = APIRouter()

_ROWS = 30


@router.get("/registry")
def registry(request: Request) -> Response:
    config = resources.config_or_problem()[0]
    with resources.reading() as connection:
        status = read_status(connection, config)
    assets = {key: status["assets"].get(key) for key in sorted({*config.wiring.assets, *status["assets"]})}
    readers = {key: _readers(config, key) for key in assets}
    return page(request, "registry", assets=assets, readers=readers, pipelines=status["pipelines"])


@router.get("/registry/assets/{key:path}")
def asset(request: Request, key: str, user: access.User) -> Response:
    config = resources.config_or_problem()[0]
    settings = config.wiring.assets.get(key)
    with resources.reading() as connection:
        state = next((describe_asset(config, state) for state in asset_states(connection) if state.key == key), None)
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
        readers=_readers(config, key),
        versions=versions,
        fetches=fetches,
        can_upload=is_pushed and access.can_push(user),
    )


@router.get("/registry/pipelines/{name}")
def pipeline(request: Request, name: str) -> Response:
    config = resources.config_or_problem()[0]
    if name not in config.pipelines:
        raise HTTPException(404, f"There is no pipeline {name}.")
    with resources.reading() as connection:
        state = describe_pipeline(connection, config, name, bool(windows.open_windows(connection, name)))
        return page(
            request, "pipeline", name=name, dag_id=dag_id(name), state=state, runs=runs.recent(connection, name, _ROWS)
        )


def _readers(config: Config, key: str) -> dict[str, str]:
    """The pipelines and jobs that an asset feeds, each with its page."""
    readers = {bound.pipeline: f"registry/pipelines/{bound.pipeline}" for bound in config.wiring.listeners.get(key, ())}
    if key in config.stops.asset_keys.values():
        readers["stops_refresh"] = "stops"
    if config.places and config.places.osm == key:
        readers["places_refresh"] = "places"
    return readers
