"""Templates into pages."""

from typing import Any
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse

from waypost.console import resources
from waypost.console.templating import templates

_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob: {tiles};"
    " connect-src 'self' {tiles}; worker-src 'self' blob:; base-uri 'self'; form-action 'self'; frame-ancestors 'self'"
)


def page(request: Request, template: str, **values: Any) -> HTMLResponse:
    config, problem = resources.config_or_problem()
    basemap = urlsplit(config.console.basemap or "")
    values |= {"config": config, "config_problem": problem}
    return _render(request, template, values, tiles=f"{basemap.scheme}://{basemap.netloc}" if basemap.netloc else "")


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    """It may go to a stranger, so it knows nothing of the configuration."""
    return _render(request, "bare" if status in (401, 403) else "error", {"status": status, "message": message}, status)


def _render(
    request: Request, template: str, values: dict[str, Any], status: int = 200, tiles: str = ""
) -> HTMLResponse:
    root = request.scope["root_path"]
    html = templates.get_template(f"{template}.html").render(values, root=root, airflow=root.rpartition("/")[0])
    headers = {"Content-Security-Policy": _POLICY.format(tiles=tiles), "Cache-Control": "no-store"}
    return HTMLResponse(html, status, headers)
