"""The console's style and scripts, and the statistics as files."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.staticfiles import StaticFiles

from waypost.lifecycle.statistics.pdf import render_pdf
from waypost.lifecycle.status_text import warnings_of
from waypost.web import resources
from waypost.web.templating import STATIC
from waypost.web.transfers import download

router = APIRouter()
public = APIRouter()


def revalidated_file(request: Request, path: Path | None) -> Response:
    if path is None:
        raise HTTPException(404, "There is no such file.")
    response = StaticFiles().file_response(path, path.stat(), request.scope)
    response.headers["Cache-Control"] = "private, no-cache"
    return response


@public.get("/static/frame.js")
def login_script(request: Request) -> Response:
    """The page that asks for a login needs it."""
    return revalidated_file(request, STATIC["frame.js"])


@router.get("/static/{name}")
def static(request: Request, name: str) -> Response:
    return revalidated_file(request, STATIC.get(name))


@router.get("/stats.json")
def stats() -> Response:
    return JSONResponse(resources.stats())


@router.get("/stats_summary.pdf")
def summary() -> Response:
    with resources.with_status() as (_, status):
        warnings = warnings_of(status)
    return download(
        render_pdf(resources.config_or_problem()[0], resources.stats(), warnings),
        "application/pdf",
        "stats_summary.pdf",
    )
