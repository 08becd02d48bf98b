"""`waypost init`: a first waypost.toml."""

import os
from pathlib import Path

import click

from waypost.cli.base import waypost
from waypost.command_line import (
    ENCODING,
    FEED_PATH,
)
from waypost.errors import RefusedError
from waypost.formats.tabular.text import Reading
from waypost.paths import DEPLOYMENT, config_path

_SWITZERLAND = """Wrote {path}, which follows the live sources of Switzerland: ATLAS, its timetable, OSM and Overture.
Next: `waypost run stops_refresh` or `waypost up`.

To start from data of your own instead, delete that file and run one of:
  waypost init --feed URL_OR_FILE                    # publish a GTFS feed, and query its timetable
  waypost init --feed URL_OR_FILE --realtime URL     # also live departures, and punctuality
  waypost init --feed URL_OR_FILE --osm EXTRACT      # also match it to OpenStreetMap
  waypost init --area WEST,SOUTH,EAST,NORTH          # keep Overture's places in PostGIS"""


@waypost.command(context_settings={"allow_extra_args": True})
@click.option("--feed", "feeds", multiple=True, metavar="URL|FILE", help="A GTFS zip. Repeat it to merge several.")
@click.option(
    "--realtime", multiple=True, metavar="URL|FILE", help="A GTFS-Realtime feed of the --feed. Repeat it for more."
)
@click.option("--osm", metavar="URL|FILE", help="An OSM extract, to match the feed or link the places to.")
@click.option("--area", metavar="W,S,E,N|FILE", help="A box in degrees or a GeoJSON file, to keep from Overture.")
@click.option("--files", multiple=True, metavar="PATH", help="Parquet to read instead of Overture's catalog.")
@click.option("--type", "overture_type", metavar="TYPE", help="An Overture type other than place, such as building.")
@click.option("--name", metavar="NAME", help="Names the datasets, as in timetable_NAME. By default main, or the type.")
@FEED_PATH
@ENCODING
@click.pass_context
def init(
    context: click.Context,
    feeds: tuple[str, ...],
    realtime: tuple[str, ...],
    osm: str | None,
    area: str | None,
    files: tuple[str, ...],
    overture_type: str | None,
    name: str | None,
    feed_path: str | None,
    encoding: str | None,
) -> None:
    """Write a first waypost.toml, for your own data or, with no options, for Switzerland.

    It asks no server, and leaves an existing file alone.
    """
    if context.args:
        raise click.UsageError(
            "Each option takes one value. Repeat --feed for each feed, write a box as --area 7.4,46.9,7.5,47.0,"
            " and put a pattern in quotes: --files 'downloads/*.parquet'."
        )
    path = config_path()
    if all(value in (None, ()) for value in context.params.values()):
        _start_with_switzerland(path)
        return
    if path.exists():
        raise RefusedError(
            f"{path} exists already, and is left as it is. Edit it, run this in another folder,"
            " or name a new file in WAYPOST_CONFIG."
        )
    from waypost.samples.starter import Wishes, draft_config

    draft = draft_config(
        path, Wishes(feeds, osm, area, files, overture_type, name, Reading(encoding, feed_path), realtime)
    )
    _create(path, draft.text.encode(), is_private=draft.may_hold_secret)
    click.echo("\n".join([f"Wrote {path}.", *draft.notes, "Next:", *(f"  {line}" for line in draft.commands)]))


def _start_with_switzerland(path: Path) -> None:
    if path.exists():
        click.echo(f"{path} exists already, and is left as it is.")
        return
    _create(path, (DEPLOYMENT / "waypost.toml").read_bytes())
    click.echo(_SWITZERLAND.format(path=path))


def _create(path: Path, content: bytes, is_private: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if is_private else 0o666), "wb") as file:
        file.write(content)
