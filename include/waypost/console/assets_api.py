"""Push a version of an asset, and get its latest."""

from collections.abc import Iterator
from typing import Any

from anyio import from_thread
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse

from waypost.console import access, resources
from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.registry import catalog, versioning
from waypost.store.blobs import Blobs

router = APIRouter(prefix="/api/assets")

_FILE_TYPES = {
    "gtfs": ("application/zip", ".zip"),
    "realtime": ("application/x-protobuf", ".pb"),
    "stop_names": ("text/csv", ".csv"),
    "route_metadata": ("text/csv", ".csv"),
}


@router.post("/{key:path}/versions", dependencies=[Depends(access.may_push)])
def push(key: str, request: Request, response: Response) -> dict[str, Any]:
    if key not in resources.config().wiring.assets:
        raise HTTPException(404, f"There is no asset {key}.")
    if request.headers.get("Content-Type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file as the raw body, not as a form.")
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    def chunks() -> Iterator[bytes]:
        while (chunk := from_thread.run(next_chunk)) is not None:
            yield chunk

    with resources.registry() as registry:
        answer = versioning.push(registry, key, chunks(), int(request.headers.get("Content-Length", 0)))
    response.status_code = 201 if answer["new"] else 200
    return answer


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
    with resources.connect() as connection:
        version = catalog.latest_version(connection, key)
    if version is None:
        raise HTTPException(404, f"{key} has no version.")
    headers = {
        "ETag": f'"{version.digest}"',
        "Cache-Control": "public, no-cache" if asset and asset.public else "private, no-cache",
        "X-Waypost-Version": str(version.id),
        "X-Content-Type-Options": "nosniff",
    }
    if asset and asset.public:
        headers["Access-Control-Allow-Origin"] = "*"
    known = {tag.strip().removeprefix("W/") for tag in request.headers.get("If-None-Match", "").split(",")}
    if known & {headers["ETag"], "*"}:
        return Response(status_code=304, headers=headers)
    media_type, suffix = _FILE_TYPES.get((asset and asset.format) or "", ("application/octet-stream", ""))
    path = Blobs(Home.from_environment()).intact_path(version.digest, key)
    return FileResponse(path, headers=headers, media_type=media_type, filename=key.replace("/", "_") + suffix)
