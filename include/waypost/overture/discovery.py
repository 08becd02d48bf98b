"""Which release a run is about."""

from dataclasses import dataclass
from datetime import date

from waypost.config import PlacesConfig
from waypost.errors import RefusedError
from waypost.lifecycle.planning import Idle
from waypost.overture.catalog import list_releases
from waypost.overture.releases import release_day, release_order


@dataclass(frozen=True)
class Target:
    release: str
    location: str
    in_catalog: list[str]


def discover(config: PlacesConfig, release: str | None, day: date | None, published: str | None) -> Target | Idle:
    """The release asked for, else the newest, or for a backfill the newest on or before its day."""
    if release:
        return locate(config, release)
    releases = list_releases(config.catalog)
    if eligible := [name for name in releases if day is None or release_day(name) <= day]:
        return Target(eligible[-1], releases[eligible[-1]], list(releases))
    expired = f"The releases up to {day} have expired. The catalog has {', '.join(releases)}."
    if published and day and release_day(published) > day:
        return Idle("older_than_current", f"{expired} The newer {published} is published.")
    raise RefusedError(expired)


def locate(config: PlacesConfig, release: str) -> Target:
    releases = list_releases(config.catalog)
    if release not in releases:
        is_past = release_order(release) < release_order(list(releases)[-1])
        why = "has expired, as releases do after about 60 days, or never existed" if is_past else "is not published"
        raise RefusedError(f"The release {release} {why}. The catalog has {', '.join(releases)}.")
    return Target(release, releases[release], list(releases))
