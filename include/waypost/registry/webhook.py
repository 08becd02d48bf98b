"""Posting an alert to the webhook: as JSON, or through Apprise to a chat service that wants a body of its own."""

import logging
import re
from typing import Any

import httpx
from apprise import Apprise, NotifyFormat
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.google_chat import NotifyGoogleChat
from apprise.plugins.slack import NotifySlack
from apprise.plugins.workflows import NotifyWorkflows

from waypost.config import AssetConfig
from waypost.errors import RefusedError, UnreachableError
from waypost.registry.credentials import Credentials, Signer
from waypost.registry.http_client import Client, failure_in_words

# These log whole URLs.
logging.getLogger("apprise").setLevel(logging.CRITICAL)
logging.getLogger("urllib3").setLevel(logging.ERROR)

_SETTINGS = AssetConfig(timeout_seconds=10, max_download_seconds=30)
# Apprise would also claim some addresses of people's own servers, which expect the JSON.
_CHATS: tuple[Any, ...] = (NotifyDiscord, NotifyGoogleChat, NotifySlack, NotifyWorkflows)
# Its test clients copy these addresses for the same webhook, and Apprise knows only the plain one.
_OTHER_DISCORD = re.compile(r"^https://((ptb|canary)\.)?discord(app)?\.com/api/(v\d+/)?", re.IGNORECASE)
# A vendor's text in an alert must not call on everyone in the channel.
_PLAINLY = {"include_image": False, "avatar": False, "parse": False, "include_footer": False, "overflow": "truncate"}


def post_alert(url: str, credentials: Credentials, alert: dict[str, Any]) -> None:
    """A webhook's URL is itself a secret, so no message names it."""
    for chat in _CHATS:
        if settings := chat.parse_native_url(_OTHER_DISCORD.sub("https://discord.com/api/", url)):
            # Apprise has another name for Discord's `thread_id`.
            service = Apprise.instantiate({"thread": settings["qsd"].get("thread_id")} | settings | _PLAINLY)
            if not (service and Apprise(service).notify(alert["text"], body_format=NotifyFormat.TEXT)):
                raise UnreachableError(f"{chat.service_name} did not take the alert. Check the webhook's URL.")
            return
    try:
        with Client(_SETTINGS) as client:
            client.event_hooks = {"request": [Signer(url, _SETTINGS, credentials)]}
            with client.answer("POST", url, hops=0, json=alert) as answer:
                if not answer.is_success:
                    raise UnreachableError(f"The alert webhook answered {answer.status_code}.")
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        raise UnreachableError(f"The alert webhook is unreachable: {failure_in_words(error)}.") from None
    except RefusedError as error:
        raise UnreachableError(f"The alert webhook cannot be called. {error}") from None
