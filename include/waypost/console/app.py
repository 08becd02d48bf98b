"""The application under `/waypost`."""

import math

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from waypost.console import assets_api, places_api
from waypost.errors import BadInputError, BusyError, TooLargeError, WaypostError

app = FastAPI(title="Waypost", openapi_url=None)
app.include_router(assets_api.router)
app.include_router(places_api.router)


@app.exception_handler(WaypostError)
def _known_failure(_request: Request, error: WaypostError) -> Response:
    if isinstance(error, BusyError):
        return JSONResponse({"detail": str(error)}, 429, {"Retry-After": str(math.ceil(error.retry_after))})
    status = 413 if isinstance(error, TooLargeError) else 422 if isinstance(error, BadInputError) else 409
    return JSONResponse({"detail": str(error)}, status)


@app.exception_handler(psycopg.OperationalError)
def _no_database(_request: Request, _error: Exception) -> Response:
    return JSONResponse({"detail": "The database is not reachable."}, 503)


@app.exception_handler(ClientDisconnect)
def _broken_upload(_request: Request, _error: Exception) -> Response:
    return Response(status_code=400)
