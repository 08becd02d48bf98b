"""Mounts Waypost's pages and API in Airflow's API server.

Airflow finds this file in its plugins folder, or else by the entry point of the installed package.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

_CONSOLE = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/") + "/waypost"


class LazyConsole:
    """Every Airflow process loads plugins, each task too, and only the API server should pay for this one."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            await import_module("waypost.console.app").app(scope, receive, send)


class WaypostPlugin(AirflowPlugin):
    name = "waypost"
    fastapi_apps = [{"app": LazyConsole(), "url_prefix": "/waypost", "name": "Waypost"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Waypost",
            "href": f"{_CONSOLE}/",
            "url_route": "waypost",
            "destination": "nav",
            "nav_top_level": True,
            "icon": f"{_CONSOLE}/static/icon.svg",
        }
    ]


# What the entry point names. Airflow has loaded its plugins folder by then, and would report a second copy as an error.
UNLESS_LOADED = (
    None if Path(__file__).is_relative_to(conf.get_mandatory_value("core", "plugins_folder")) else WaypostPlugin
)
