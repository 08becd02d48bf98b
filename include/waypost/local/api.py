"""The REST API of a running `waypost up`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from waypost.local.deployment import ADMIN
from waypost.paths import Home
from waypost.store.files import try_lock


def server_lock(home: Home) -> Path:
    """Locked while `waypost up` runs. It holds the URL once that answers."""
    return home.locks / "server"


def is_serving(home: Home) -> bool:
    with server_lock(home).open("a") as handle:
        return not try_lock(handle)


def server_url(home: Home) -> str | None:
    return (server_lock(home).read_text() or None) if is_serving(home) else None


@dataclass(frozen=True)
class AirflowApi:
    client: httpx.Client

    @classmethod
    @contextmanager
    def logged_in(cls, url: str, password: str) -> Iterator["AirflowApi"]:
        # A proxy from the environment must not see the password.
        with httpx.Client(base_url=f"{url}/api/v2/", timeout=60, trust_env=False) as client:
            login = client.post(f"{url}/auth/token", json={"username": ADMIN, "password": password})
            client.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
            yield cls(client)

    def get(self, path: str) -> Any:
        return self.client.get(path, headers={"Accept": "application/json"}).raise_for_status().json()

    def push(self, key: str, content: bytes) -> Any:
        url = self.client.base_url.join(f"../../waypost/api/assets/{key}/versions")
        return self.client.post(url, content=content).raise_for_status().json()

    def post(self, path: str, body: dict[str, Any]) -> Any:
        return self.client.post(path, json=body).raise_for_status().json()
