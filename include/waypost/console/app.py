"""The application under `/waypost`."""

import math
from collections.abc import Mapping

import psycopg
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from waypost.console import access, assets_api, datasets_api, decisions_api, files, metrics, places_api
from waypost.console.pages import changes, manual, matching, overview, places, problems, registry, stops, timetables
from waypost.console.rendering import error_page
from waypost.errors import BadInputError, BusyError, NoVersionError, TooLargeError, UnreachableError, WaypostError

app = FastAPI(title="Waypost", openapi_url=None)
# These two have rules of their own: a public asset, and the metrics token.
app.include_router(assets_api.router)
app.include_router(metrics.router)
for _routes in (
    overview,
    stops,
    matching,
    problems,
    places,
    registry,
    changes,
    timetables,
    manual,
    files,
    datasets_api,
    decisions_api,
    places_api,
):
    app.include_router(_routes.router, dependencies=[Depends(access.may_read)])
app.include_router(problems.router, prefix="/matching/{feed}", dependencies=[Depends(access.may_read)])


def _failure(request: Request, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    if "text/html" in request.headers.get("Accept", ""):
        return error_page(request, status, message)
    return JSONResponse({"detail": message}, status, headers)


@app.exception_handler(HTTPException)
def _refusal(request: Request, error: HTTPException) -> Response:
    return _failure(request, error.status_code, error.detail, error.headers)


@app.exception_handler(WaypostError)
def _known_failure(request: Request, error: WaypostError) -> Response:
    if isinstance(error, BusyError):
        return _failure(request, 429, str(error), {"Retry-After": str(math.ceil(error.retry_after))})
    statuses = {NoVersionError: 404, TooLargeError: 413, BadInputError: 422, UnreachableError: 503}
    return _failure(
        request, next((code for kind, code in statuses.items() if isinstance(error, kind)), 409), str(error)
    )


@app.exception_handler(psycopg.OperationalError)
def _no_database(request: Request, _error: Exception) -> Response:
    return _failure(request, 503, "The database is not reachable.")


@app.exception_handler(psycopg.DataError)
def _unusable_value(request: Request, _error: Exception) -> Response:
    return _failure(request, 422, "A value is out of range, or holds a NUL character.")


@app.exception_handler(ClientDisconnect)
def _broken_upload(_request: Request, _error: Exception) -> Response:
    return Response(status_code=400)
