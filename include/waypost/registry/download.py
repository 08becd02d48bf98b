"""One HTTP download: conditional, streamed, bounded and retried."""

import logging
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import httpx
import tenacity

from waypost.config import AssetConfig
from waypost.errors import BadInputError, BusyError, MissingError, TooLargeError, UnreachableError
from waypost.registry.catalog import Response
from waypost.registry.locations import redact
from waypost.store.digests import Payload, spool

log = logging.getLogger(__name__)
# These log whole URLs and headers, signatures included.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)

_CONNECT_SECONDS = 30
_KEEP_ALIVE_SECONDS = 300
_USER_AGENT = f"waypost/{version('waypost')}"
_MAX_REDIRECTS = 10
_MAX_WAIT_SECONDS = 120
# A mistaken Retry-After must not silence a feed for good.
_MAX_RETRY_AFTER_SECONDS = 86_400
_BACKOFF = tenacity.wait_exponential(0.5, max=_MAX_WAIT_SECONDS) + tenacity.wait_random(0, 0.5)
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
_GONE_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


@dataclass(frozen=True)
class Download:
    response: Response
    # None when the bytes already held are still current.
    payload: Payload | None


def open_client(asset: AssetConfig) -> httpx.Client:
    """One asset's client. It keeps its connections from one poll to the next."""
    return httpx.Client(
        follow_redirects=True,
        max_redirects=_MAX_REDIRECTS,
        timeout=httpx.Timeout(asset.timeout_seconds, connect=min(_CONNECT_SECONDS, asset.timeout_seconds)),
        limits=httpx.Limits(max_keepalive_connections=2, keepalive_expiry=_KEEP_ALIVE_SECONDS),
        headers={"User-Agent": _USER_AGENT},
        verify=_tls_context(),
    )


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than a poll, and a megabyte each time."""
    return httpx.create_ssl_context()


def download(client: httpx.Client, url: str, asset: AssetConfig, held: Response | None, target: Path) -> Download:
    """Fetch into `target`. With the response that delivered the `held` bytes, ask only for something newer."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_worth_retrying),
        stop=tenacity.stop_after_attempt(asset.attempts),
        wait=lambda state: max(_BACKOFF(state), _retry_after_of(state.outcome and state.outcome.exception())),
        before_sleep=lambda state: log.warning("%s Trying again.", state.outcome and state.outcome.exception()),
        reraise=True,
    )
    return retrying(_attempt, client, url, asset, held, target)


def _attempt(client: httpx.Client, url: str, asset: AssetConfig, held: Response | None, target: Path) -> Download:
    validators = {"If-None-Match": held.etag, "If-Modified-Since": held.last_modified} if held else {}
    headers = {name.encode(): value.encode() for name, value in validators.items() if value}
    if asset.overpass_query:
        method, headers = "POST", {b"Content-Type": b"text/plain; charset=utf-8"}
    else:
        method = "GET"
    try:
        with client.stream(method, url, headers=headers, content=asset.overpass_query) as answer:
            response = _describe(answer)
            if answer.status_code != HTTPStatus.NOT_MODIFIED or not held:
                _require_success(answer, url)
                payload = spool(_bounded(answer, url, asset), target)
                return Download(replace(response, content_length=payload.size), payload)
    # httpx's messages can quote the URL, so only the kind of failure is passed on.
    except (httpx.TooManyRedirects, httpx.UnsupportedProtocol, httpx.InvalidURL, httpx.DecodingError) as error:
        raise BadInputError(f"{redact(url)} cannot be downloaded ({type(error).__name__}).") from None
    except httpx.TransportError as error:
        raise UnreachableError(f"{redact(url)} is unreachable or broke off ({type(error).__name__}).") from None
    if _names_other_bytes(response, held):
        return _attempt(client, url, asset, None, target)
    return Download(replace(held, status_code=response.status_code), None)


def _names_other_bytes(not_modified: Response, held: Response) -> bool:
    """A 304 that describes another file, as when a server compares dates and an older file was put back."""
    if not_modified.etag and held.etag:
        return not_modified.etag.removeprefix("W/") != held.etag.removeprefix("W/")
    return not_modified.final_url != held.final_url or not_modified.last_modified not in (None, held.last_modified)


def _describe(answer: httpx.Response) -> Response:
    disposition = answer.headers.get("Content-Disposition")
    parsed = Message()
    parsed["Content-Disposition"] = disposition or ""
    return Response(
        status_code=answer.status_code,
        final_url=redact(str(answer.url)),
        etag=answer.headers.get("ETag"),
        last_modified=answer.headers.get("Last-Modified"),
        content_disposition=disposition,
        download_filename=parsed.get_filename() or answer.url.path.rpartition("/")[2] or None,
    )


def _require_success(answer: httpx.Response, url: str) -> None:
    if answer.status_code == HTTPStatus.OK:
        return
    message = f"{redact(url)} answered {answer.status_code} {httpx.codes.get_reason_phrase(answer.status_code)}."
    if answer.is_server_error or answer.status_code in _PASSING_STATUSES:
        raise BusyError(message, min(_seconds_until(answer.headers.get("Retry-After", "")), _MAX_RETRY_AFTER_SECONDS))
    if answer.status_code in _GONE_STATUSES:
        raise MissingError(f"{message} The link is wrong, has expired or needs a login.")
    raise BadInputError(message)


def _bounded(answer: httpx.Response, url: str, asset: AssetConfig) -> Iterator[bytes]:
    too_large = TooLargeError(f"{redact(url)} is larger than max_bytes ({asset.max_bytes:,}).")
    declared = answer.headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > asset.max_bytes:
        raise too_large
    received, deadline = 0, time.monotonic() + asset.max_download_seconds
    for chunk in answer.iter_bytes():
        received += len(chunk)
        if received > asset.max_bytes:
            raise too_large
        if time.monotonic() > deadline:
            raise UnreachableError(f"{redact(url)} took longer than max_download_seconds.")
        yield chunk


def _seconds_until(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _retry_after_of(error: object) -> float:
    return error.retry_after if isinstance(error, BusyError) else 0


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, UnreachableError) and _retry_after_of(error) <= _MAX_WAIT_SECONDS
