"""A first waypost.toml, drafted from what a user has. Files are looked at, and no server is asked."""

import glob
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pendulum.tz.local_timezone import get_local_timezone
from pydantic import HttpUrl, TypeAdapter, ValidationError

from waypost import kinds
from waypost.config import describe_invalid
from waypost.config.assets import SECRET_PLACEHOLDER
from waypost.config.base import SchemaName
from waypost.errors import BadInputError, RefusedError
from waypost.feeds.wiring import dag_id, output_key
from waypost.formats.gtfs import spec
from waypost.formats.gtfs.reader import open_feed, require_files
from waypost.formats.osm.reader import readable
from waypost.formats.realtime import parse_message
from waypost.formats.tabular.geojson import read_polygons
from waypost.formats.tabular.text import PLAINLY, Reading, read_text
from waypost.overture.parquet_files import OpenFile
from waypost.overture.plain_files import find_files
from waypost.overture.settings import OvertureConfig
from waypost.places.osm_features import has_features
from waypost.registry.locations import redact

_HEADER = "# Waypost's configuration. A path is relative to this file. After an edit, run `waypost check`.\n"
_DEFAULT_NAME = "main"
_REALTIME_KINDS = {
    "alert": "alerts",
    "vehicle": "vehicle_positions",
    "position": "vehicle_positions",
    "trip": "trip_updates",
}


@dataclass(frozen=True)
class Wishes:
    """The options of `waypost init`, as they were typed."""

    feeds: tuple[str, ...] = ()
    osm: str | None = None
    area: str | None = None
    files: tuple[str, ...] = ()
    overture_type: str | None = None
    name: str | None = None
    reading: Reading = PLAINLY
    realtime: tuple[str, ...] = ()

    @property
    def wants_overture(self) -> bool:
        return self.area is not None or bool(self.files)

    @property
    def wants_places(self) -> bool:
        return self.wants_overture and self.overture_type in (None, "place")

    @property
    def asks_overpass(self) -> bool:
        """Such a source is queried for the stops around a feed, and nothing else."""
        return _is_url(self.osm or "") and bool(re.search(r"/interpreter/?$", self.osm or ""))


@dataclass
class Draft:
    folder: Path
    text: str = _HEADER
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    may_hold_secret: bool = False

    def add_section(self, title: str, comment: str, **settings: object) -> None:
        lines = [f"{key} = {_as_toml(value)}" for key, value in settings.items() if value is not None]
        self.text += "\n".join(["", f"# {comment}", f"[{title}]", *lines, ""])

    def add_asset(self, key: str, comment: str, location: str, **settings: object) -> None:
        connection = _slug(key) if SECRET_PLACEHOLDER in location else None
        if connection:
            self.notes.append(f"Give the value of {SECRET_PLACEHOLDER} in {key} as the password of a connection.")
            self.commands.insert(
                0, f"""export AIRFLOW_CONN_{connection.upper()}='{{"conn_type": "http", "password": "..."}}'"""
            )
        elif redact(location) != location:
            self.may_hold_secret = True
            self.notes.append(
                f"The URL of {key} has a query or a login, so only you may read the file. If that is a secret, keep"
                " the file out of version control, or move it to a connection: see Secrets in docs/registry.md."
            )
        self.add_section(f'assets."{key}"', comment, url=location, connection=connection, **settings)

    def add_command(self, command: str, purpose: str) -> None:
        self.commands.append(f"{command:<36} # {purpose}")


def draft_config(path: Path, wishes: Wishes) -> Draft:
    _require_sense(wishes)
    draft, name = Draft(path.parent), wishes.name or _DEFAULT_NAME
    feed = _add_feeds(draft, wishes, name) if wishes.feeds else None
    osm, has_places = (None, False) if wishes.osm is None else _add_osm(draft, wishes, wishes.osm, name)
    if feed and osm:
        draft.add_section(f"matching.{name}", "Matches the feed's stops and routes to OSM.", gtfs=feed, osm=osm)
        draft.add_command(f"waypost run match_{name}", "match the feed to OSM")
    if wishes.wants_overture:
        _add_overture(draft, wishes, osm if has_places else None)
    draft.add_command("waypost up", "keep it all current, and serve the console")
    kinds.config_file(path).parse(draft.text)
    return draft


def _require_sense(wishes: Wishes) -> None:
    if wishes.overture_type is not None and not wishes.wants_overture:
        raise RefusedError("--type says what to keep from Overture. Add --area, or Parquet with --files.")
    if wishes.osm is not None and not wishes.feeds:
        if wishes.asks_overpass:
            raise RefusedError("Overpass is queried around a feed's stops. Add --feed, or give --osm an extract.")
        if not wishes.wants_places:
            raise RefusedError("--osm needs something to compare with it. Add --feed, or --area for Overture's places.")
    if wishes.realtime and len(wishes.feeds) != 1:
        raise RefusedError("--realtime goes with one --feed, whose ids it uses. Add any others to the file afterwards.")
    if not (wishes.feeds or wishes.wants_overture):
        raise RefusedError("There is nothing to start from. Add --feed, --area or --files.")
    if wishes.reading != PLAINLY and len(wishes.feeds) != 1:
        raise RefusedError(
            "--feed-path and --encoding describe one feed. Give one --feed, and add any others to the file afterwards."
        )
    if wishes.name is not None and not _is_schema_name(wishes.name):
        raise RefusedError(
            "--name becomes part of a schema's name, so it takes up to 40 lower-case letters, digits and underscores,"
            f" and cannot end in _store. Try --name {_slug(wishes.name).replace('_store', 'store') or _DEFAULT_NAME}."
        )


def _is_schema_name(name: str) -> bool:
    try:
        return not TypeAdapter[str](SchemaName).validate_python(name).endswith("_store")
    except ValidationError:
        return False


def _add_feeds(draft: Draft, wishes: Wishes, name: str) -> str:
    """The asset to match: a single feed itself, which then needs no other run first, or else the merged one."""
    locations = [_location("--feed", given, draft.folder) for given in wishes.feeds]
    if len(set(locations)) < len(locations):
        raise RefusedError("--feed names one feed twice. Give each once.")
    is_merge = len(locations) > 1
    lacks = [None if _is_url(one) else _lack_of(draft.folder / one, wishes.reading, is_merge) for one in locations]
    if all(lacks) and (is_merge or wishes.osm is None or wishes.realtime):
        raise RefusedError(
            f"--feed {locations[0]} has no timetable: {lacks[0]}."
            " Give a whole feed, or match its stops alone with --osm."
        )
    _add_time_zone(draft, [draft.folder / one for one in locations if not _is_url(one)], wishes.reading)
    keys = [f"{vendor}/schedule" for vendor in (_vendors(locations) if is_merge else [name])]
    for key, location in zip(keys, locations, strict=True):
        draft.add_asset(
            key,
            "A GTFS feed. It gets a new version when its content changes.",
            location,
            versioning=None if all(lacks) else "gtfs",
            feed_path=wishes.reading.feed_path,
            encoding=wishes.reading.encoding,
        )
    if all(lacks):
        draft.notes.append(f"The feed is only matched, since it has no timetable: {lacks[0]}.")
        return keys[0]
    output = output_key(name)
    draft.add_section(
        f"pipelines.{name}",
        f"{'Merges, validates' if is_merge else 'Validates'} and publishes it as the asset {output}.",
        kind="schedule",
        **{"slots.schedule": keys if is_merge else keys[0]},
    )
    realtime = _add_realtime(draft, wishes, name) or None
    draft.add_section(
        f"timetables.{name}", f"Loads that into the schema timetable_{name}.", gtfs=output, realtime=realtime
    )
    if realtime:
        draft.add_section(
            f"archives.{name}", f"Keeps every message, and derives what ran into archive_{name}.", timetable=name
        )
    draft.add_command(f"waypost run {dag_id(name)}", "fetch, validate and publish the feed")
    draft.add_command(f"waypost run timetable_{name}", "load its timetable into PostGIS")
    return output if is_merge else keys[0]


def _add_realtime(draft: Draft, wishes: Wishes, name: str) -> list[str]:
    locations = list(dict.fromkeys(_location("--realtime", given, draft.folder) for given in wishes.realtime))
    keys: list[str] = []
    for location in locations:
        if not _is_url(location):
            with _judging("--realtime", draft.folder / location, "Give the address of a GTFS-Realtime feed."):
                parse_message((draft.folder / location).read_bytes())
        kind = next(
            (kind for word, kind in _REALTIME_KINDS.items() if word in redact(location).lower().rpartition("/")[2]),
            "realtime",
        )
        keys.append(next(key for key in (f"{name}/{kind}", f"{name}/{kind}{len(keys) + 1}") if key not in keys))
        draft.add_asset(keys[-1], "A GTFS-Realtime feed. `waypost up` polls it every 20 seconds.", location)
    return keys


def _add_time_zone(draft: Draft, files: list[Path], reading: Reading) -> None:
    """That of the first feed which names one. A feed at a URL is not looked at, so this machine's stands in."""
    zones = []
    for path in files:
        with _judging("--feed", path, "Give a GTFS zip."), open_feed(path, reading) as feed:
            zones += feed.distinct("agency.txt", "agency_timezone").to_pylist()
    known = available_timezones()
    zone = next((one for one in (*zones, get_local_timezone().name) if one in known), "UTC")
    if zone not in zones:
        draft.notes.append(f"Schedules are in this machine's time zone, {zone}. If the feed's is another, edit it.")
    draft.add_section("schedules", "Daily runs and the days in reports go by this zone.", timezone=zone)


def _lack_of(path: Path, reading: Reading, may_be_partial: bool) -> str | None:
    """Why a feed cannot be published by itself, if it cannot."""
    advice = "Give a GTFS zip. --feed-path and --encoding say where in it the feed is, and how it is encoded."
    with _judging("--feed", path, advice), open_feed(path, reading) as feed:
        if not may_be_partial:
            require_files(feed.files, [("stops.txt",)])
        if absent := spec.missing_files(feed.files, spec.CORE_FILES):
            return f"it lacks {', '.join(absent)}"
        return None if len(feed.distinct("trips.txt", "route_id")) else "it has no trips"


def _vendors(locations: list[str]) -> list[str]:
    """A name for each feed of a merge. A URL gives its host, since its path may hold a token."""
    names: list[str] = []
    for location in locations:
        stem = _slug((urlsplit(location).hostname or "") if _is_url(location) else Path(location).stem) or "feed"
        numbered = (stem if nth == 1 else f"{stem}_{nth}" for nth in count(1))
        # Keys under `out/` are the pipelines' own.
        names.append(next(one for one in numbered if one not in (*names, "out")))
    return names


def _add_osm(draft: Draft, wishes: Wishes, given: str, name: str) -> tuple[str, bool]:
    """Its key, and whether places can be linked to it. If they cannot, trying would fail the matching too."""
    location, has_places = _location("--osm", given, draft.folder), not wishes.asks_overpass
    if not _is_url(location):
        path = draft.folder / location
        with _judging("--osm", path, "Give an .osm.pbf file, or unpacked XML."), TemporaryDirectory() as scratch:
            source = readable(path, Path(scratch))
            has_places = wishes.wants_places and has_features(source)
    if wishes.wants_places and not has_places:
        if not wishes.feeds:
            raise RefusedError("--osm has no named shops or amenities to link places to. Give a whole extract.")
        draft.notes.append("Places are not linked to OSM, since that source has no named shops or amenities.")
    draft.add_asset(key := f"{name}/osm", "Map data: (c) OpenStreetMap contributors, ODbL.", location)
    return key, has_places


def _add_overture(draft: Draft, wishes: Wishes, osm: str | None) -> None:
    kind = wishes.overture_type or "place"
    area = None if wishes.area is None else _area(wishes.area, draft.folder)
    files = [_pattern(given, draft.folder) for given in wishes.files] or None
    settings = {key: value for key, value in {"type": kind, "area": area, "files": files}.items() if value is not None}
    try:
        section = OvertureConfig.model_validate(settings, context={"folder": draft.folder})
    except ValidationError as error:
        said = describe_invalid(error)
        raise RefusedError(f"--{said}." if said.startswith(tuple(settings)) else f"--type: {said}.") from None
    for file in find_files(section.files):
        with _judging("--files", Path(file.location), "Give Parquet files in Overture's schema."):
            OpenFile.open(file).require_columns(("id", "geometry"))
    comment = f"Overture's {kind} features. Credit: Overture Maps Foundation, overturemaps.org."
    if wishes.wants_places:
        draft.add_section("places", comment, area=area, files=files, osm=osm)
        draft.add_command("waypost run places_refresh", "load the places into places.current")
    else:
        name = wishes.name or kind
        draft.add_section(f"overture.{name}", comment, **settings)
        draft.add_command(f"waypost run overture_{name}", f"load them into overture_{name}.current")
    draft.may_hold_secret |= isinstance(area, str) and redact(area) != area


def _area(given: str, folder: Path) -> list[float] | str:
    if given.lower() == "planet":
        return "planet"
    if re.fullmatch(r"[-+\d.,\s\[\]]*", given):
        try:
            west, south, east, north = map(float, re.findall(r"[^,\s\[\]]+", given))
        except ValueError:
            raise RefusedError(
                "--area takes four numbers, west,south,east,north, as in --area 7.4,46.9,7.5,47.0, or a GeoJSON file."
            ) from None
        return [west, south, east, north]
    location = _location("--area", given, folder)
    if not _is_url(location):
        with _judging("--area", folder / location, "Give GeoJSON with a polygon, or a box: west,south,east,north."):
            read_polygons(read_text(folder / location, "The file"), "The file")
    return location


def _pattern(given: str, folder: Path) -> str:
    """A file, a folder or a pattern. What exists is taken as it is written, whatever characters it has."""
    if _is_url(given) or not given:
        raise RefusedError(
            "--files takes paths. Download the files first, or give only --area to read Overture itself."
        )
    path = Path(given).expanduser().absolute()
    fixed = Path(*takewhile(lambda part: part.exists(), [*reversed(path.parents), path]))
    return str(Path(glob.escape(_written("--files", fixed.resolve(), folder))) / path.relative_to(fixed))


def _location(option: str, given: str, folder: Path) -> str:
    """A URL or an existing file, as the configuration in `folder` must name it."""
    if _is_url(given):
        try:
            HttpUrl(given)
        except ValidationError:
            # The value is not shown, since it may hold a secret.
            raise RefusedError(
                f"{option} takes a URL that starts with http:// or https://, or a file's path."
            ) from None
        return given.strip()
    path = Path(given).expanduser().absolute()
    if path.is_dir():
        raise RefusedError(f"{option}: {path} is a folder. Give one file{', the zip' if option == '--feed' else ''}.")
    if not path.is_file():
        shown = str(path).partition("?")[0]
        raise RefusedError(f"{option}: there is no file {shown}. Correct the path, or start a URL with https://.")
    # A link such as `latest.zip` stays one, so that Waypost follows it when it is moved.
    return _written(option, path.parent.resolve() / path.name, folder)


def _written(option: str, path: Path, folder: Path) -> str:
    """Relative if it is in the configuration's folder, so that the two can move together."""
    text = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    if re.search(r"[\\\x00-\x1f\x7f\ud800-\udfff]", text):
        raise RefusedError(f"{option}: the path has a backslash or an unprintable character. Rename it.")
    # The configuration would read these as a home folder, and as the whole planet.
    return str(path) if text.startswith("~") or text.lower() == "planet" else text


@contextmanager
def _judging(option: str, path: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise RefusedError(f"{option} {path.name}: {str(error).rstrip('.')}. {advice}") from None


def _is_url(location: str) -> bool:
    return "://" in location


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall(r"[a-z0-9]+", plain))[:40]


def _as_toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for the one control character that JSON leaves bare."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
