"""Push a version of an asset, and get any that is kept."""

import re
from pathlib import Path
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from waypost.errors import RefusedError
from waypost.lifecycle.generations import held_output
from waypost.paths import Home
from waypost.registry import catalog, promoting, versioning
from waypost.store.blobs import Blobs
from waypost.web import access, resources
from waypost.web.transfers import body_of

router = APIRouter(prefix="/api/assets")

_FILE_TYPES = {
    "gtfs": ("application/zip", ".zip"),
    "realtime": ("application/x-protobuf", ".pb"),
    "stop_names": ("text/csv", ".csv"),
    "route_metadata": ("text/csv", ".csv"),
}

# The first that applies. Editors choose their reader by the suffix.
_SUFFIXES = {
    rb"^PK": ".zip",
    rb"^PAR1": ".parquet",
    rb"^\x1f\x8b": ".gz",
    rb"^BZh": ".bz2",
    rb"^.{0,16}OSMHeader": ".osm.pbf",
    rb"<osm\b": ".osm",
    rb"^\W{0,4}<\?xml": ".xml",
    rb'^\W{0,4}\{.*"(Feature|(Multi)?Polygon)': ".geojson",
    rb"^\W{0,4}[{[]": ".json",
    rb"^(\xff\xfe|[^\x00-\x08\n]*[,;\t])": ".csv",
    rb"^[^\x00-\x08]*$": ".txt",
    rb"": ".bin",
}


@router.post("/{key:path}/versions", dependencies=[Depends(access.may_push)])
def push(key: str, request: Request, response: Response, encoding: str | None = None) -> dict[str, Any]:
    if key not in resources.config().wiring.assets:
        raise HTTPException(404, f"There is no asset {key}.")
    with resources.registry() as registry:
        answer = versioning.push(registry, key, *body_of(request), encoding)
    response.status_code = 201 if answer["new"] else 200
    return answer


@router.post("/{key:path}/promote", dependencies=[Depends(access.may_push)])
def promote(key: str, to: str, user: access.User, response: Response, version: int | None = None) -> dict[str, Any]:
    with resources.registry() as registry:
        answer = promoting.promote(registry, key, to, version, user.get_name())
    response.status_code = 201 if answer["new"] else 200
    said = "is now" if answer["new"] else "was already"
    return answer | {"detail": f"Version {answer['promoted']['version']} of {key} {said} the latest of {to}."}


@router.get("/{key:path}/versions", dependencies=[Depends(access.may_read)])
def versions(
    key: str, limit: Annotated[int, Query(ge=1, le=1000)] = 100, before: int | None = None
) -> list[dict[str, Any]]:
    with resources.connect() as connection:
        if key not in resources.config_or_problem()[0].wiring.assets:
            catalog.find_version(connection, key)
        return [version.described() for version in catalog.recent_versions(connection, key, limit, before)]


@router.api_route("/{key:path}/versions/{number:int}", methods=["GET", "HEAD"], dependencies=[Depends(access.may_read)])
def version(key: str, number: int, request: Request) -> Response:
    """Even of a public asset this needs a login, since an earlier version may have been withdrawn."""
    with resources.connect() as connection:
        found = catalog.find_version(connection, key, number)
    return _file(request, key, found.digest, {"X-Waypost-Version": str(found.id)}, f"_v{found.id}")


@router.get("/{key:path}/held", dependencies=[Depends(access.may_read)])
def held(key: str, request: Request) -> Response:
    with resources.connect() as connection:
        digest = held_output(connection, key)
    return _file(request, key, digest, {}, f"_held_{digest[:8]}")


@router.api_route("/{key:path}/latest", methods=["GET", "HEAD"])
def latest(key: str, request: Request) -> Response:
    try:
        asset = resources.config().wiring.assets.get(key)
    except RefusedError:
        # What is wrong with the configuration is not for strangers.
        access.may_read(from_thread.run(access.logged_in, request))
        raise
    if not (asset and asset.public):
        access.may_read(from_thread.run(access.logged_in, request))
    if request.query_params.keys() & {"version", "at"}:
        raise HTTPException(400, "`latest` is always the latest. Ask for /versions/N instead.")
    with resources.connect() as connection:
        found = catalog.latest_version(connection, key) or catalog.find_version(connection, key)
    public = {"Cache-Control": "public, no-cache", "Access-Control-Allow-Origin": "*"} if asset and asset.public else {}
    return _file(request, key, found.digest, {"X-Waypost-Version": str(found.id)} | public)


def _file(request: Request, key: str, digest: str, given: dict[str, str], edition: str = "") -> Response:
    """The address `latest` keeps one file name, which scripts rely on."""
    asset = resources.config_or_problem()[0].wiring.assets.get(key)
    headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"} | given
    known = {tag.strip().removeprefix("W/") for tag in request.headers.get("If-None-Match", "").split(",")}
    if known & {headers["ETag"], "*"}:
        return Response(status_code=304, headers=headers)
    media_type, suffix = _FILE_TYPES.get((asset and asset.format) or "", ("application/octet-stream", ""))
    path = Blobs(Home.from_environment()).intact_path(digest, key)
    name = key.replace("/", "_").removesuffix(suffix := suffix or _suffix_of(path)) + edition + suffix
    return FileResponse(path, headers=headers, media_type=media_type, filename=name)


def _suffix_of(path: Path) -> str:
    """A file name's ending, for an asset whose format the configuration does not say."""
    with path.open("rb") as file:
        start = file.read(1024)
    return next(suffix for sign, suffix in _SUFFIXES.items() if re.search(sign, start, re.S))
