"""Posting an alert to the webhook."""

from typing import Any

import httpx

from waypost.config import AssetConfig
from waypost.errors import RefusedError, UnreachableError
from waypost.registry.credentials import Credentials, Signer
from waypost.registry.download import open_client

_SETTINGS = AssetConfig(timeout_seconds=10)


def post_alert(url: str, credentials: Credentials, alert: dict[str, Any]) -> None:
    """A webhook's URL is itself a secret, so no message names it."""
    try:
        with open_client(_SETTINGS) as client:
            client.event_hooks = {"request": [Signer(url, _SETTINGS, credentials)]}
            answer = client.post(url, json=alert, follow_redirects=False)
    except (httpx.HTTPError, httpx.InvalidURL, RefusedError) as error:
        raise UnreachableError(f"The alert webhook is unreachable ({type(error).__name__}).") from None
    if not answer.is_success:
        raise UnreachableError(f"The alert webhook answered {answer.status_code}.")
