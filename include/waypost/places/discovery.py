"""Which release a run is about, and whether there is anything to do."""

from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from waypost.config import PlacesConfig
from waypost.errors import RefusedError
from waypost.places.area import Area
from waypost.places.catalog import list_releases
from waypost.places.contract import Contract
from waypost.places.releases import RELEASE_NAME, release_day, release_order
from waypost.places.tables import HASHED, LAYOUT
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.generations import Generation


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    release: str | None = Field(default=None, pattern=f"^({RELEASE_NAME})?$")
    force_snapshot: StrictBool = False
    rebuild_derived: StrictBool = False


@dataclass(frozen=True)
class Target:
    release: str
    location: str
    in_catalog: list[str]


@dataclass(frozen=True)
class NothingToDo:
    reason: str
    explanation: str


def discover(config: PlacesConfig, options: Options, day: date | None, published: str | None) -> Target | NothingToDo:
    """The release asked for, else the newest, or for a backfill the newest on or before its day."""
    if options.release:
        return locate(config, options.release)
    releases = list_releases(config.catalog)
    if eligible := [name for name in releases if day is None or release_day(name) <= day]:
        return Target(eligible[-1], releases[eligible[-1]], list(releases))
    expired = f"The releases up to {day} have expired. The catalog has {', '.join(releases)}."
    if published and day and release_day(published) > day:
        return NothingToDo("older_than_current", f"{expired} The newer {published} is published.")
    raise RefusedError(expired)


def locate(config: PlacesConfig, release: str) -> Target:
    releases = list_releases(config.catalog)
    if release not in releases:
        is_past = release_order(release) < release_order(list(releases)[-1])
        why = "has expired, as releases do after about 60 days, or never existed" if is_past else "is not published"
        raise RefusedError(f"The release {release} {why}. The catalog has {', '.join(releases)}.")
    return Target(release, releases[release], list(releases))


def nothing_to_do(
    connection: Connection, head: Generation | None, release: str, area: Area, options: Options
) -> NothingToDo | None:
    if head is None:
        return None
    published = Contract.of(head)
    if release_order(release) < release_order(published.release):
        return NothingToDo("older_than_current", f"{release} is older than the published {published.release}.")
    if (release, area.fingerprint) == (published.release, published.area_fingerprint):
        missing = HASHED.keys() & set(generations.missing_tables(connection, LAYOUT, head.id))
        is_settled = not options.force_snapshot and not missing
        return NothingToDo("unchanged", f"{release} is published already.") if is_settled else None
    undone = [Contract.of(generation) for generation in generations.rolled_back(connection, "places")]
    if not options.release and (release, area.fingerprint) in {(old.release, old.area_fingerprint) for old in undone}:
        return NothingToDo(
            "rolled_back", f'{release} was rolled back. To apply it, run with {{"release": "{release}"}}.'
        )
    return None
