"""The console's style and scripts, and the statistics as files."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.staticfiles import StaticFiles

from waypost.console import resources
from waypost.console.templating import STATIC
from waypost.stats.pdf import render_pdf

router = APIRouter()


def revalidated_file(request: Request, path: Path | None) -> Response:
    if path is None:
        raise HTTPException(404, "There is no such file.")
    response = StaticFiles().file_response(path, path.stat(), request.scope)
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def download(content: bytes, media_type: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Response(content, media_type=media_type, headers=headers)


@router.get("/static/{name}")
def static(request: Request, name: str) -> Response:
    return revalidated_file(request, STATIC.get(name))


@router.get("/stats.json")
def stats() -> Response:
    return JSONResponse(resources.stats())


@router.get("/stats_summary.pdf")
def summary() -> Response:
    return download(render_pdf(resources.stats()), "application/pdf", "stats_summary.pdf")
