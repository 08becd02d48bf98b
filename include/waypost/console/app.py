"""The application under `/waypost`."""

import math
from collections.abc import Mapping

import psycopg
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from waypost import kinds
from waypost.conflation import decisions_api
from waypost.console import assets_api, datasets_api, files, manual, metrics, overview, registry
from waypost.errors import BadInputError, BusyError, NoVersionError, TooLargeError, UnreachableError, WaypostError
from waypost.web import access, resources
from waypost.web.rendering import error_page

resources.use_model(kinds.config_model())
app = FastAPI(title="Waypost", openapi_url=None)
# These have rules of their own: a public asset, the metrics token, and the way to the login.
app.include_router(assets_api.router)
app.include_router(metrics.router)
for _routes in (files, *kinds.modules("pages")):
    app.include_router(getattr(_routes, "public", APIRouter()))
for _routes in (overview, registry, manual, files, datasets_api, decisions_api, *kinds.modules("pages")):
    app.include_router(_routes.router, dependencies=[Depends(access.may_read)])


def _failure(request: Request, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    if "text/html" in request.headers.get("Accept", ""):
        return error_page(request, status, message)
    return JSONResponse({"detail": message}, status, headers)


@app.exception_handler(HTTPException)
def _refusal(request: Request, error: HTTPException) -> Response:
    return _failure(request, error.status_code, error.detail, error.headers)


@app.exception_handler(RequestValidationError)
def _bad_parameters(request: Request, error: RequestValidationError) -> Response:
    # An empty filter is allowed, but is no value to suggest.
    causes = {problem["loc"][1]: problem["msg"].replace("'', ", "") for problem in error.errors()}
    said = " ".join(f"The address has a wrong `{name}`. {cause}." for name, cause in causes.items())
    return _failure(request, 422, said)


@app.exception_handler(Exception)
def _unforeseen(request: Request, _error: Exception) -> Response:
    return _failure(request, 500, "Waypost failed on this request. The API server's log has the cause.")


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
    return _failure(request, 503, "The database is not reachable. Check it with `waypost status`, and try again.")


@app.exception_handler(psycopg.DataError)
def _unusable_value(request: Request, _error: Exception) -> Response:
    return _failure(request, 422, "A value is out of range, or holds a NUL character.")


@app.exception_handler(ClientDisconnect)
def _broken_upload(_request: Request, _error: Exception) -> Response:
    return Response(status_code=400)
