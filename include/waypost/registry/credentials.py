"""Secrets on requests: sent to the configured origin, and to no other."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

import httpx

from waypost.config.assets import SECRET_PLACEHOLDER, AssetConfig
from waypost.errors import RefusedError


@dataclass(frozen=True, repr=False)
class Credentials:
    """What an Airflow connection holds."""

    login: str | None = None
    password: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


Secrets = Callable[[str], Credentials]


def no_secrets(connection: str) -> Credentials:
    raise RefusedError(f"The connection {connection} cannot be read from here.")


class Signer:
    """An httpx request hook. It sees each hop of a redirect, which inherits the headers of the hop before."""

    def __init__(self, url: str, asset: AssetConfig, credentials: Credentials) -> None:
        # A secret that was stored from a file ends with a line break.
        self._secret = (credentials.password or "").strip()
        self._query = asset.secret_query
        self._origin = _origin(httpx.URL(url))
        self._headers = {**asset.headers, **credentials.headers}
        is_placed = bool(asset.secret_header or asset.secret_query) or SECRET_PLACEHOLDER in url
        if asset.connection and not self._secret and (is_placed or not (credentials.login or credentials.headers)):
            raise RefusedError(f"The connection {asset.connection} has no password to send. Put the secret there.")
        if asset.secret_header:
            self._headers[asset.secret_header] = self._secret
        elif credentials.login and not is_placed:
            pair = f"{credentials.login}:{self._secret}".encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        elif self._secret and not is_placed:
            self._headers["Authorization"] = f"Bearer {self._secret}"
        if not all(text.isascii() and text.isprintable() for header in self._headers.items() for text in header):
            raise RefusedError(
                f"The connection {asset.connection} holds characters that no header can carry."
                " Look for a line break or an accent."
            )

    def __call__(self, request: httpx.Request) -> None:
        if _origin(request.url) == self._origin:
            request.headers.update(self._headers)
            if self._query:
                request.url = request.url.copy_set_param(self._query, self._secret)
            secret_path = request.url.raw_path
            for spelling in (SECRET_PLACEHOLDER, quote(SECRET_PLACEHOLDER)):
                secret_path = secret_path.replace(spelling.encode(), quote(self._secret, safe="").encode())
            if secret_path != request.url.raw_path:
                request.url = request.url.copy_with(raw_path=secret_path)
            return
        for name in {*self._headers, "Authorization", "Cookie"}:
            if name.lower() not in ("user-agent", "accept"):
                request.headers.pop(name, None)
        # Servers copy the query into their redirects.
        for name, value in request.url.params.multi_items():
            if self._secret and value == self._secret:
                request.url = request.url.copy_remove_param(name)
        if self._secret and self._secret in request.url.path.split("/"):
            raise httpx.InvalidURL("A redirect to another origin would carry the secret.")

    def hidden(self, text: str | None) -> str | None:
        for spelling in (quote(self._secret, safe=""), self._secret) if self._secret else ():
            text = text and text.replace(spelling, SECRET_PLACEHOLDER)
        return text


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
