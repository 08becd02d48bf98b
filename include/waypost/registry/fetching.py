"""Bring an asset up to date: fetch, check, and make new bytes its latest version."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from waypost import clock
from waypost.config import AssetConfig
from waypost.errors import BadInputError, RefusedError, UnreachableError
from waypost.paths import Home
from waypost.registry import catalog
from waypost.registry.catalog import Fetch, Response
from waypost.registry.download import Download, download
from waypost.registry.locations import expand, redact
from waypost.store.blobs import Blobs, Payload, chunks_of, fingerprint, has_digest, spool
from waypost.store.database import Connection, advisory_lock
from waypost.store.files import scratch_folder

Check = Callable[[Payload], object]

_HTML = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype\s+html|html|head|body)", re.I | re.S
)


def fetch_asset(
    connection: Connection, home: Home, key: str, asset: AssetConfig, check: Check, force: bool = False
) -> Fetch:
    """Fetch once and record the outcome, a failure too. New bytes become a version only if `check` does not raise."""
    if asset.url is None:
        raise RefusedError(f"The asset {key} has no url to fetch.")
    location = expand(asset.url, clock.today())
    catalog.register(connection, key)
    # One fetch at a time, so that a slow download cannot land after a newer one.
    with advisory_lock(connection, f"asset:{key}"), scratch_folder(home) as scratch:
        started = clock.now()
        request = fingerprint(location, asset.overpass_query)
        fetch = Fetch(key, "unreachable", None, started, started, request, redact(location), Response())
        latest = catalog.latest_version(connection, key)
        held = latest if latest and Blobs(home).is_intact(latest.digest) else None
        try:
            if asset.is_remote:
                validators = _trusted_response(connection, fetch, asset) if held and not force else None
                result = download(location, asset, validators, scratch / "payload")
            else:
                result = _copy(Path(location), asset, held, scratch / "payload")
            fetch = replace(fetch, response=result.response, finished_at=clock.now())
            payload = result.payload
            is_new = payload is not None and (latest is None or payload.digest != latest.digest)
            if payload and is_new:
                _reject_placeholder(payload)
                check(payload)
        except (BadInputError, UnreachableError) as error:
            failure = replace(fetch, finished_at=clock.now(), error=str(error))
            if isinstance(error, UnreachableError):
                catalog.record_fetch(connection, failure)
                raise UnreachableError(f"{key}: {error}") from None
            catalog.record_fetch(connection, replace(failure, outcome="invalid"))
            raise BadInputError(f"{key}: {error}") from None

        if payload and (is_new or not held):
            Blobs(home).keep(payload)
        with connection.transaction():
            if payload and (is_new or asset.versioning == "timestamp"):
                version = catalog.add_version(connection, key, payload, fetch.finished_at)
                fetch = replace(fetch, outcome="new", version=version)
            elif latest:
                fetch = replace(fetch, outcome="unchanged" if payload else "not_modified", version=latest.id)
            catalog.record_fetch(connection, fetch)
        return fetch


def _trusted_response(connection: Connection, fetch: Fetch, asset: AssetConfig) -> Response | None:
    """The validators to send, if any. They lapse, because some servers answer 304 for ever."""
    if not asset.conditional or asset.overpass_query or asset.versioning == "timestamp":
        return None
    last_body = catalog.last_fetch(connection, fetch.asset, ("new", "unchanged"))
    if last_body is None or last_body.request_digest != fetch.request_digest:
        return None
    lapsed = fetch.started_at - last_body.finished_at > timedelta(days=asset.verify_after_days)
    return None if lapsed else last_body.response


def _copy(path: Path, asset: AssetConfig, held: catalog.Version | None, target: Path) -> Download:
    if not path.is_file():
        raise UnreachableError(f"There is no file at {path}.")
    size = path.stat().st_size
    if size > asset.max_bytes:
        raise BadInputError(f"{path} is larger than max_bytes ({asset.max_bytes:,}).")
    response = Response(final_url=str(path), content_length=size, download_filename=path.name)
    if held and held.size == size and asset.versioning != "timestamp" and has_digest(path, held.digest):
        return Download(response, None)
    return Download(response, spool(chunks_of(path), target))


def _reject_placeholder(payload: Payload) -> None:
    """Servers answer 200 with a login page, a maintenance notice or nothing at all."""
    with payload.path.open("rb") as stream:
        start = stream.read(2048)
    if payload.size == len(start) and not start.strip():
        raise BadInputError("The source sent an empty body.")
    if _HTML.match(start):
        raise BadInputError("The source sent an HTML page instead of data.")
