"""Which release a run is about, and its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from waypost.errors import RefusedError
from waypost.lifecycle import generations
from waypost.lifecycle.planning import Idle
from waypost.overture.area import Area
from waypost.overture.catalog import Release, list_releases, read_release
from waypost.overture.plain_files import find_files, release_of
from waypost.overture.releases import File, release_day, release_order
from waypost.overture.settings import OvertureConfig
from waypost.store.database import Connection

_NAMES_REMEMBERED = 24


class OtherFilesError(RefusedError):
    """The files have changed since their release was named."""


@dataclass(frozen=True)
class Target:
    release: str
    content: Release
    in_catalog: list[str]


def discover(
    connection: Connection, job: str, config: OvertureConfig, release: str | None, day: date | None
) -> str | Idle:
    """The release asked for, else the newest, or for a backfill the newest on or before its day."""
    if config.files:
        held = generations.held(connection, job)
        earlier = [*filter(None, [held]), *generations.recently_published(connection, job, _NAMES_REMEMBERED)]
        left = generations.head(connection, job).left_inputs.get("release", ())
        found = release_of(
            find_files(config.files), [release or "", *(one.record["release"] for one in earlier), *left]
        )
        if release and release != found:
            raise RefusedError(f"The files are the release {found}, not {release}.")
        return found
    releases = list_releases(config.catalog)
    if release:
        _location(releases, release)
        return release
    if eligible := [name for name in releases if day is None or release_day(name) <= day]:
        return eligible[-1]
    expired = f"The releases up to {day} have expired. The catalog has {', '.join(releases)}."
    served = generations.head(connection, job).generation
    if served and day and release_day(served.record["release"]) > day:
        return Idle("older_than_current", f"{expired} The newer {served.record['release']} is published.")
    raise RefusedError(expired)


def locate(config: OvertureConfig, release: str, area: Area, earlier: Sequence[str] = ()) -> Target:
    """`earlier` are the paths of the served release, which may still be there after `files` has moved on."""
    if config.files:
        still_there = [File(path, size=Path(path).stat().st_size) for path in earlier if Path(path).is_file()]
        for files in filter(None, (find_files(config.files), still_there)):
            if release_of(files, [release]) == release:
                return Target(release, Release(None, files), [])
        raise OtherFilesError(f"The files are no longer those of {release}. Clear this task, or trigger a new run.")
    releases = list_releases(config.catalog)
    return Target(release, read_release(_location(releases, release), area, config.theme, config.type), list(releases))


def _location(releases: dict[str, str], release: str) -> str:
    if release not in releases:
        is_past = release_order(release) < release_order(list(releases)[-1])
        why = "has expired, as releases do after about 60 days, or never existed" if is_past else "is not published"
        raise RefusedError(f"The release {release} {why}. The catalog has {', '.join(releases)}.")
    return releases[release]
