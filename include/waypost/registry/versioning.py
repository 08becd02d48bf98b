"""Bytes into versions: the one way in, for fetches, pushes and pipelines' outputs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from waypost import clock
from waypost.errors import BadInputError, BusyError, RefusedError, UnreachableError
from waypost.formats.realtime import MAX_SECONDS_AHEAD
from waypost.formats.tabular.text import Reading, known_encoding
from waypost.registry import catalog, windows
from waypost.registry.catalog import PUSHED, Fetch, Response, Version
from waypost.registry.context import Registry
from waypost.store.database import Connection, scalar
from waypost.store.digests import Payload, bounded, spool

Facts = dict[str, Any]

MAX_PUSHES_A_MINUTE = 600


def push(
    registry: Registry,
    key: str,
    chunks: Iterable[bytes],
    declared_size: int = 0,
    encoding: str | None = None,
    promoted: Facts | None = None,
) -> dict[str, Any]:
    """Returns the version that is now the latest, and whether it is new."""
    asset = registry.config.asset(key)
    if producer := registry.config.wiring.producers.get(key):
        raise RefusedError(
            f"{key} is written by the pipeline {producer}, and cannot be pushed. Push to one of its inputs."
        )
    encoding = required_encoding(encoding)
    with registry.connect() as connection:
        _require_calm(connection, key)
    fetch = Fetch(key, "invalid", None, clock.now(), clock.now(), PUSHED, PUSHED, Response())
    with recording_failure(registry, lambda: fetch), registry.spare_file() as target:
        payload = spool(bounded(chunks, declared_size, asset.max_bytes), target)
        # A push counts from its end, so that it overtakes any download that began before then.
        fetch, facts = admit(registry, replace(fetch, started_at=clock.now()), payload, encoding, promoted)
    with registry.connect() as connection:
        version = catalog.get_version(connection, key, fetch.version or 0)
    described = {"asset": key, "version": version.id, "new": fetch.outcome == "new", "digest": version.digest}
    told = {name: facts[name] for name in ("matches", "summary") if name in facts}
    return described | {"size": version.size, "warnings": facts.get("warnings", [])} | told


def required_encoding(name: str | None) -> str | None:
    """The encoding that someone has named for an upload."""
    try:
        return known_encoding(name) if name else None
    except ValueError as error:
        raise BadInputError(f"{error}.") from None


def admit(
    registry: Registry, fetch: Fetch, payload: Payload, encoding: str | None = None, promoted: Facts | None = None
) -> tuple[Fetch, Facts]:
    """Judge the bytes, make them the latest version if they are new, and record the fetch."""
    # Only now, so that a fetch which brings nothing does not wait for the readers to load.
    from waypost.formats.gtfs.overrides import TABLE_OF_FORMAT
    from waypost.registry.inspection import inspect

    key, asset = fetch.asset, registry.config.asset(fetch.asset)
    reading = Reading(encoding or asset.encoding, asset.feed_path)
    with registry.connect() as connection:
        latest = catalog.latest_version(connection, key)
    while True:
        known = latest if latest and latest.digest == payload.digest else None
        known = known if known and encoding in (None, known.reading(asset).encoding) else None
        facts = known.facts if known else inspect(registry, key, payload, reading, latest, fetch.url != PUSHED)
        is_same = bool(known) or (asset.versioning == "gtfs" and _says_the_same(registry, latest, facts))
        # Whoever pushes overrides again wants to know how they match now.
        if not is_same or (fetch.url == PUSHED and asset.format in TABLE_OF_FORMAT):
            facts = facts | registry.check(registry, key, payload, known.reading(asset) if known else reading)
        if reading.encoding and not known:
            facts |= {"pushed_encoding" if encoding else "encoding": reading.encoding}
        with registry.connect() as connection, connection.transaction():
            catalog.register(connection, key, lock=True)
            judged_against, latest = latest, catalog.latest_version(connection, key)
            if latest != judged_against:
                continue
            fetch = replace(fetch, finished_at=clock.now())
            if latest and fetch.url != PUSHED and _was_overtaken(connection, fetch):
                return replace(fetch, outcome="unchanged", version=latest.id), facts
            if latest and not known and (behind := _seconds_behind(latest, facts)):
                fetch = replace(fetch, outcome="unchanged", version=latest.id)
                facts = {"warnings": [f"It is {clock.lasting(behind)} older than the latest version, which stays."]}
            elif latest and is_same and asset.versioning != "timestamp":
                if known and not registry.blobs.is_intact(latest.digest):
                    registry.blobs.keep(payload)
                fetch = replace(fetch, outcome="unchanged", version=latest.id)
            else:
                kept = {
                    name: fact for name, fact in (facts | {"promoted": promoted}).items() if fact or name != "promoted"
                }
                version = add_version(registry, connection, key, payload, kept, is_first=latest is None)
                fetch = replace(fetch, outcome="new", version=version)
            catalog.record_fetch(connection, fetch)
            return fetch, facts


def add_version(
    registry: Registry, connection: Connection, key: str, payload: Payload, facts: Facts, is_first: bool
) -> int:
    """Add a version and its fan-out, which commit together in a transaction that holds the asset's lock."""
    registry.keep_blob(connection, payload)
    windows.fan_out(connection, registry.config, key, is_first)
    return catalog.add_version(connection, key, payload.digest, payload.size, facts)


@contextmanager
def recording_failure(registry: Registry, attempt: Callable[[], Fetch]) -> Iterator[None]:
    """Record what goes wrong in the block, and pass it on with the asset's key in front."""
    try:
        yield
    except (RefusedError, UnreachableError) as error:
        outcome: catalog.Outcome = "invalid" if isinstance(error, BadInputError) else "unreachable"
        failure = replace(attempt(), outcome=outcome, version=None, finished_at=clock.now(), error=str(error))
        with registry.connect() as connection:
            catalog.register(connection, failure.asset)
            catalog.record_fetch(connection, failure)
        error.args = (f"{failure.asset}: {error}",)
        raise


def _says_the_same(registry: Registry, latest: Version | None, facts: Facts) -> bool:
    """The latest version is fingerprinted by today's rules, which may not be those that it was stored under."""
    from waypost.registry.inspection import feed_facts

    if latest is None:
        return False
    try:
        path, reading = registry.file_of(latest)
        held = Payload(path, latest.digest, latest.size)
        return bool(feed_facts(registry, latest.asset, held, reading)["fingerprint"] == facts["fingerprint"])
    except RefusedError:
        return False


def _seconds_behind(latest: Version, facts: Facts) -> int:
    """Realtime servers behind one address answer out of step. A clock that was far ahead must not bar what follows."""
    then, now = latest.facts.get("header_timestamp"), facts.get("header_timestamp")
    if not then or not now:
        return 0
    arrived = int(latest.created_at.timestamp())
    return max(0, int((then if then <= arrived + MAX_SECONDS_AHEAD else arrived - MAX_SECONDS_AHEAD) - now))


def _was_overtaken(connection: Connection, fetch: Fetch) -> bool:
    """A slow download must not land after one that began later."""
    success = catalog.last_success(connection, fetch.asset)
    return success is not None and fetch.started_at < success.started_at <= fetch.finished_at


def _require_calm(connection: Connection, key: str) -> None:
    query = (
        "SELECT finished_at > now() - interval '1 minute' FROM waypost.fetches"
        " WHERE asset = %s ORDER BY id DESC OFFSET %s LIMIT 1"
    )
    if scalar(connection, query, (key, MAX_PUSHES_A_MINUTE - 1)):
        raise BusyError(f"{key} takes at most {MAX_PUSHES_A_MINUTE} pushes a minute. Push less often.", retry_after=10)
