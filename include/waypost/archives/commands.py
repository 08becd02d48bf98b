"""`waypost punctuality`, and taking history into an archive and out of it."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from waypost import clock
from waypost.command_line import ENCODING, FEED, FEED_PATH, Site, keep_pandas_out
from waypost.errors import RefusedError
from waypost.formats.tabular.text import Reading
from waypost.words import counted

if TYPE_CHECKING:
    from waypost.archives.dataset import Archive
    from waypost.config import Config

_MESSAGES = click.argument("messages", type=click.Path(exists=True, path_type=Path))
_FOLDER = click.option("-o", "--output", "folder", required=True, type=click.Path(file_okay=False, path_type=Path))
_SECONDS = click.IntRange(0, 3600)
_END_OF_TIME = 2**40


@click.command()
@FEED
@_MESSAGES
@_FOLDER
@click.option("--early", type=_SECONDS, metavar="SECONDS", help="How early is still on time. By default 60.")
@click.option("--late", type=_SECONDS, metavar="SECONDS", help="How late is still on time. By default 300.")
@FEED_PATH
@ENCODING
def punctuality(
    feed: Path,
    messages: Path,
    folder: Path,
    early: int | None,
    late: int | None,
    feed_path: str | None,
    encoding: str | None,
) -> None:
    """Say what really ran, from a GTFS feed and a folder, tar or zip of GTFS-Realtime files. It needs no database."""
    keep_pandas_out()
    from waypost.archives.punctuality import write_punctuality
    from waypost.archives.settings import OnTime

    given = {"early_seconds": early, "late_seconds": late}
    on_time = OnTime(**{name: seconds for name, seconds in given.items() if seconds is not None})
    summary = write_punctuality(feed, Reading(encoding, feed_path), messages, folder, on_time)
    for warning in summary.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"{summary.line} Open {folder / 'report.html'}")


@click.group()
def archive() -> None:
    """Take realtime messages into an archive, and out of it."""


@archive.command("import")
@click.argument("name")
@_MESSAGES
@click.option("--feed", metavar="KEY", help="The asset that they are of, if their folders are not named after it.")
@click.pass_obj
def import_(site: Site, name: str, messages: Path, feed: str | None) -> None:
    """Add messages that were recorded elsewhere: a folder at any depth, or a tar or zip of one."""
    keep_pandas_out()
    from waypost.archives.recorder import import_files
    from waypost.realtime.faults import in_words
    from waypost.registry import windows

    with site.registry() as registry, registry.connect() as connection:
        dataset = _named(registry.config, name)
        if feed and feed not in dataset.input_assets:
            raise RefusedError(
                f"{dataset.name} does not record {feed}. Its feeds are: {', '.join(dataset.input_assets) or 'none'}."
            )
        dataset.prepare(connection)
        added, found, left_out = import_files(registry, connection, dataset.name, dataset.input_assets, messages, feed)
        windows.arrive(connection, [dataset.window] if added else [], windows.TIMER)
    for fault in left_out.listed():
        click.echo(f"Left out. {in_words(fault)}", err=True)
    known = f" It had the other {found - added:,} already." if found > added else ""
    next_step = f" Its next run derives their days: waypost run {dataset.dag_id}" if added else ""
    click.echo(f"Added {counted(added, 'message')} to {dataset.name}.{known}{next_step}")


@archive.command()
@click.argument("name")
@_FOLDER
@click.option(
    "--from", "since", type=datetime.fromisoformat, metavar="TIME", help="ISO 8601, by default in schedules.timezone."
)
@click.option("--until", type=datetime.fromisoformat, metavar="TIME", help="The first instant that is left out.")
@click.option("--parquet", "as_parquet", is_flag=True, help="As flat tables, which lose a vendor's own fields.")
@click.pass_obj
def export(
    site: Site, name: str, folder: Path, since: datetime | None, until: datetime | None, as_parquet: bool
) -> None:
    """Write the messages as they arrived, a file each."""
    keep_pandas_out()
    from waypost.archives import exporting, recorder
    from waypost.archives.chunks import Chunks

    with site.registry() as registry, registry.connect() as connection:
        dataset = _named(registry.config, name)
        dataset.prepare(connection)
        recorder.record(registry, connection, dataset.name, dataset.input_assets)
        bounds = _seconds(since, 0), _seconds(until, _END_OF_TIME)
        if bounds[0] >= bounds[1]:
            raise click.BadParameter("must be after --from", param_hint="--until")
        write = exporting.export_parquet if as_parquet else exporting.export_files
        count = write(Chunks(registry, connection, dataset.name), *bounds, folder)
    click.echo(f"Wrote {counted(count, 'message')} to {folder}")


def _named(config: Config, name: str) -> Archive:
    from waypost.archives.dataset import Archive

    archives = [one for one in config.datasets.values() if isinstance(one, Archive)]
    if found := next((one for one in archives if one.short_name == name), None) or next(
        (one for one in archives if one.name == name), None
    ):
        return found
    names = ", ".join(one.short_name for one in archives) or "none"
    raise RefusedError(f"There is no [archives.{name}] in waypost.toml. The archives are: {names}.")


def _seconds(moment: datetime | None, otherwise: int) -> int:
    return int((moment if moment.tzinfo else moment.replace(tzinfo=clock.zone())).timestamp()) if moment else otherwise


COMMANDS = (punctuality, archive)
