"""The job's four sources: fetching them, judging them, and saying which versions are held."""

from collections.abc import Mapping
from datetime import datetime

from waypost.config import Config
from waypost.errors import BadInputError
from waypost.registry import catalog
from waypost.registry.context import Registry
from waypost.registry.fetching import fetch_or_hold
from waypost.stops.build import STATIC_ROLES, parse_source
from waypost.stops.record import Record, Source
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.digests import Payload


def fetch_source(registry: Registry, role: str, force: bool = False, allow_shrink: bool = False) -> str:
    """Fetch one source and return the outcome.

    New bytes are preprocessed here, as their check. So a bad file never becomes a version, and clearing the task
    that failed fetches it again.
    """

    def check(payload: Payload) -> None:
        counts = parse_source(registry.home, role, payload.digest, payload.path).facts["counts"]
        with registry.connect() as connection:
            published = generations.head(connection, "stops").generation
        if published and not allow_shrink:
            refuse_shrinkage(counts, Record.of(published).sources[role].counts)

    return fetch_or_hold(registry, registry.config.stops.asset_keys[role], check, force, role in STATIC_ROLES)


def refuse_shrinkage(counts: Mapping[str, int], published: Mapping[str, int], subject: str = "The source") -> None:
    for what, before in published.items():
        if 5 * counts.get(what, before) < 4 * before:
            raise BadInputError(
                f"{subject} lost over a fifth of its rows: {counts[what]:,} {what}, against {before:,} published. "
                'If that is right, run with the conf {"allow_shrink": true}.'
            )


def held_sources(connection: Connection, config: Config, before: datetime | None = None) -> dict[str, Source]:
    """The latest version of each source that has one, now or at an earlier moment."""
    sources = {}
    for role, key in config.stops.asset_keys.items():
        success = catalog.last_success(connection, key, before)
        attempt = catalog.last_fetch(connection, key, before=before)
        if success and success.version and attempt:
            sources[role] = Source(
                asset=key,
                version=success.version,
                digest=catalog.get_version(connection, success.version).digest,
                url=success.url,
                response=success.response,
                fetched_at=success.finished_at,
                stale_because=attempt.error,
            )
    return sources
