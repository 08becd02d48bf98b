"""Templates into pages."""

from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from waypost import clock
from waypost.console import resources
from waypost.stats.stops_sections import PRIORITIES, PROBLEM_TYPES
from waypost.stats.values import DASH, in_words, shown

_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob: {tiles};"
    " connect-src 'self' {tiles}; worker-src 'self' blob:; base-uri 'self'; form-action 'self'; frame-ancestors 'self'"
)
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def ago(moment: datetime | str | None) -> str:
    if not moment:
        return DASH
    seconds = (clock.now() - (datetime.fromisoformat(moment) if isinstance(moment, str) else moment)).total_seconds()
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= length), ("second", 1))
    count = max(0, int(seconds // length))
    return f"{count} {unit}{'s' * (count != 1)} ago"


_templates = Environment(
    loader=PackageLoader("waypost.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"shown": shown, "in_words": in_words, "ago": ago}
_templates.globals |= {"PRIORITIES": PRIORITIES, "PROBLEM_TYPES": PROBLEM_TYPES}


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
    html = _templates.get_template(f"{template}.html").render(values, root=root, airflow=root.rpartition("/")[0])
    headers = {"Content-Security-Policy": _POLICY.format(tiles=tiles), "Cache-Control": "no-store"}
    return HTMLResponse(html, status, headers)
