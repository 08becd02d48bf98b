"""The `waypost` command. Each command imports what it needs, so that the quick ones start quickly."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from waypost import clock
from waypost.errors import RefusedError, WaypostError
from waypost.paths import DEPLOYMENT, config_path

if TYPE_CHECKING:
    from waypost.local.deployment import Deployment

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _WithoutPandas:
    """pyarrow loads pandas just to ask whether a value is a pandas one, which takes longer than a small feed."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def _deployment() -> Iterator["Deployment"]:
    import psycopg

    from waypost.local.deployment import Deployment

    try:
        with Deployment.from_environment().opened() as deployment:
            yield deployment
    except psycopg.OperationalError as error:
        raise RefusedError(f"The database is not reachable: {error}") from None


def _json_object(_context: click.Context, _parameter: click.Parameter, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise click.BadParameter(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise click.BadParameter("must be a JSON object")
    return value


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="waypost")
def waypost() -> None:
    """Keep a PostGIS database of transit stops, feeds and places current from open data.

    WAYPOST_CONFIG names the configuration (./waypost.toml), and WAYPOST_HOME the folder for all state (./.waypost).
    """


@waypost.command()
def init() -> None:
    """Write a starting waypost.toml that points at the live sources."""
    path = config_path()
    if path.exists():
        click.echo(f"{path} exists already, and is left as it is.")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((DEPLOYMENT / "waypost.toml").read_bytes())
    click.echo(f"Wrote {path}. Next: `waypost run stops_refresh` or `waypost up`.")


@waypost.command()
def demo() -> None:
    """Run each kind of refresh on generated sources, with no network."""
    from waypost.local.demo import run_demo

    with _deployment() as deployment:
        if not run_demo(deployment, click.echo):
            raise RefusedError("The demo failed.")


@waypost.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True)
def up(port: int) -> None:
    """Run the database, Airflow and the registry host in the foreground."""
    from waypost.local.server import serve

    try:
        with _deployment() as deployment:
            serve(deployment, port, click.echo)
    except KeyboardInterrupt:
        click.echo("Stopped.")


@waypost.command()
@click.argument("dag_id")
@click.option("--conf", default="{}", callback=_json_object, metavar="JSON", help="The run's parameters.")
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="Run for a past day, as a backfill would.")
def run(dag_id: str, conf: dict[str, Any], day: datetime | None) -> None:
    """Run a DAG once and show its progress. Exits with 1 if it fails."""
    from waypost.local.runner import RunRequest, run_dag

    if day and day.date() >= clock.today():
        raise click.BadParameter("must be before today", param_hint="--date")
    request = RunRequest(dag_id, conf, day and day.replace(hour=12, tzinfo=clock.ZURICH))
    with _deployment() as deployment:
        if not run_dag(deployment, request, click.echo):
            raise RefusedError(f"{dag_id} failed.")
    click.echo(f"{dag_id} succeeded.")


@waypost.command()
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def status(as_json: bool) -> None:
    """Show what is published, how fresh it is, and why."""
    from waypost.config import load_config_if_any
    from waypost.status import empty_status, read_status, render_status
    from waypost.store.migrations import is_initialised, migrate

    config = load_config_if_any(config_path())
    document = empty_status()
    with _deployment() as deployment:
        if not deployment.is_unused:
            with deployment.database().connect() as connection:
                if is_initialised(connection):
                    migrate(connection)
                    document = read_status(connection, config)
    click.echo(json.dumps(document, indent=2, ensure_ascii=False) if as_json else render_status(document))


@waypost.command()
def host() -> None:
    """Run a registry host alone, beside an Airflow that is already running."""
    from waypost.local.deployment import airflow_command
    from waypost.local.processes import stop_all

    with _deployment() as deployment:
        child = subprocess.Popen(airflow_command("host"), env=deployment.airflow_environment())
        try:
            code = child.wait()
        except KeyboardInterrupt:
            code = 0
        finally:
            stop_all([child])
    sys.exit(code)


@waypost.command()
@click.argument("feed", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--ignore-non-spec", is_flag=True, help="Leave out files and columns that the spec does not define.")
@click.option("--feed-path", metavar="PATH", help="The folder or inner zip, if the zip holds several feeds.")
@click.option("--partial", is_flag=True, help="Accept a feed that lacks core files.")
def fingerprint(feed: Path, ignore_non_spec: bool, feed_path: str | None, partial: bool) -> None:
    """Print a hash of what a GTFS feed says, whatever way it is written down."""
    sys.meta_path.insert(0, _WithoutPandas())
    from waypost.gtfs.fingerprint import fingerprint_feed
    from waypost.gtfs.reader import open_feed, require_files

    with open_feed(feed, feed_path) as opened:
        result = fingerprint_feed(opened, ignore_non_spec)
    if not partial:
        require_files(result.files)
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(result.value)


@waypost.command()
@click.argument("key")
@click.argument("file", type=click.File("rb"))
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def push(key: str, file: BinaryIO, as_json: bool) -> None:
    """Make FILE the latest version of an asset, if it is new."""
    sys.meta_path.insert(0, _WithoutPandas())
    from waypost.config import load_config
    from waypost.registry import versioning
    from waypost.registry.context import registry_on
    from waypost.store.migrations import migrate

    config = load_config(config_path())
    config.asset(key)
    with _deployment() as deployment, deployment.database().connect() as connection:
        migrate(connection)
        with registry_on(connection, deployment.home, config) as registry:
            answer = versioning.push(registry, key, iter(lambda: file.read(1 << 20), b""))
    for warning in answer["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    plain = f"{key}: {'new' if answer['new'] else 'unchanged'} (version {answer['version']})"
    click.echo(json.dumps(answer) if as_json else plain)


@waypost.command()
@click.argument("query")
@click.option("--near", nargs=2, type=float, metavar="LON LAT", help="Rank nearer places higher.")
@click.option("--meaning", nargs=4, type=float, metavar="W S E N", help="Search by meaning within this box.")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def search(
    query: str,
    near: tuple[float, float] | None,
    meaning: tuple[float, float, float, float] | None,
    limit: int,
    as_json: bool,
) -> None:
    """Find places by name and address, or by meaning."""
    from waypost.places.searching import render_results, search_by_name
    from waypost.store.migrations import migrate

    if near and meaning:
        raise click.UsageError("Give --near or --meaning, not both.")
    with _deployment() as deployment, deployment.database().connect() as connection:
        migrate(connection)
        if meaning:
            from waypost.places.derived.embeddings import search_by_meaning

            found = search_by_meaning(connection, query, meaning, limit)
        else:
            found = search_by_name(connection, query, near, limit)
    click.echo(json.dumps(found, indent=2, ensure_ascii=False) if as_json else render_results(found))


@waypost.command()
@click.argument("job", type=click.Choice(["stops", "places"]))
def rollback(job: str) -> None:
    """Serve the generation before the published one again."""
    from waypost.local.rollback import roll_back

    with _deployment() as deployment, deployment.database().connect() as connection:
        roll_back(connection, deployment.home, job, click.echo)


@waypost.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(arguments: tuple[str, ...]) -> None:
    """Open psql on the database, starting the private one if need be. Arguments go to psql."""
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    from waypost.local.postgres import PrivatePostgres

    with _deployment() as deployment:
        settings = {name: str(value) for name, value in conninfo_to_dict(deployment.database().conninfo).items()}
        # Other users can read a command line, but not an environment.
        secret = {"PGPASSWORD": settings.pop("password")} if "password" in settings else {}
        command = [str(PrivatePostgres(deployment.home).program("psql")), "-d", make_conninfo("", **settings)]
        # Ctrl-C is for psql's query.
        signal.signal(signal.SIGINT, lambda *_: None)
        code = subprocess.call([*command, *arguments], env=os.environ | secret)
    sys.exit(code)


def _unwind(*_: object) -> None:
    """Unwinding, rather than dying, is what stops the children and Postgres. A second signal must not cut it short."""
    for ending in _ENDING_SIGNALS:
        signal.signal(ending, lambda *_: None)
    raise KeyboardInterrupt


def main() -> None:
    for ending in _ENDING_SIGNALS:
        under_nohup = ending == signal.SIGHUP and signal.getsignal(ending) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(ending, _unwind)
    try:
        waypost()
    except (WaypostError, OSError) as error:
        sys.exit(f"Error: {error}")
