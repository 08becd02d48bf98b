"""The REST API of a running `waypost up`."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from waypost.deploy.deployment import ADMIN


@dataclass(frozen=True)
class AirflowApi:
    client: httpx.Client

    @classmethod
    @contextmanager
    def logged_in(cls, url: str, password: str) -> Iterator[AirflowApi]:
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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
