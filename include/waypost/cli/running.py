"""The commands that set Waypost up and run it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from waypost import clock, kinds
from waypost.cli.base import PASSES_ON, opened_deployment, waypost
from waypost.deploy.commands import AIRFLOW, SERVICES, command_of
from waypost.errors import RefusedError
from waypost.paths import config_path

_SERVICE = click.Choice(list(SERVICES))
# A worker that is asked to stop first finishes its tasks.
_WORKER_GRACE_SECONDS = 600


def _json_object(_context: click.Context, _parameter: click.Parameter, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise click.BadParameter(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise click.BadParameter("must be a JSON object")
    return value


@waypost.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def check(file: Path | None) -> None:
    """Say what is wrong with waypost.toml, or with FILE. It starts nothing and asks no server."""
    from waypost.lifecycle import datasets

    path = file.resolve() if file else config_path()
    config = kinds.config_file(path).load()
    for setting, named in config.local_files().items():
        if not named.exists():
            click.echo(f"Warning: {setting} names {named}, which does not exist.", err=True)
    names = [dataset.name for dataset in datasets.all_in(config) if not dataset.unconfigured_because]
    click.echo(f"{path} is valid. Assets: {len(config.assets)}. Datasets: {', '.join(names) or 'none'}.")


@waypost.command()
def demo() -> None:
    """Run each kind of refresh on generated sources, with no network."""
    from waypost.samples.demo import run_demo

    with opened_deployment() as deployment:
        run_demo(deployment, click.echo)


@waypost.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True)
def up(port: int) -> None:
    """Run the database, Airflow and the registry host in the foreground."""
    from waypost.deploy.server import serve

    try:
        with opened_deployment() as deployment:
            serve(deployment, port, click.echo)
    except KeyboardInterrupt:
        click.echo("Stopped.")


@waypost.command()
@click.argument("dag_id")
@click.option("--conf", default="{}", callback=_json_object, metavar="JSON", help="The run's parameters.")
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="Run for a past day, as a backfill would.")
def run(dag_id: str, conf: dict[str, Any], day: datetime | None) -> None:
    """Run a DAG once and show its progress. Exits with 1 if it fails, or its result is held."""
    from waypost.deploy.dag_runs import Ending, RunRequest
    from waypost.deploy.runner import run_dag

    config = kinds.config_file().load()
    if day and day.date() >= clock.today():
        raise click.BadParameter("must be before today", param_hint="--date")
    request = RunRequest(dag_id, conf, day and day.replace(hour=12, tzinfo=clock.zone()))
    with opened_deployment() as deployment:
        ending = run_dag(deployment, request, click.echo)
    if ending is Ending.HELD:
        name = next(name for name, one in config.datasets.items() if one.dag_id == dag_id)
        sys.exit(
            f"The result of {dag_id} is held, and not served. `waypost status {name}` has its figures and your choices."
        )
    if ending is Ending.FAILED:
        raise RefusedError(f"{dag_id} failed. The cause is above.")
    click.echo(f"{dag_id} succeeded.")
    if dag_id in config.datasets and (advice := config.datasets[dag_id].next_step):
        click.echo(advice)


@waypost.command(context_settings=PASSES_ON)
@click.argument("name", type=_SERVICE)
@click.option("--serve-logs", is_flag=True, help="Offer task logs to the API server, on every network interface.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def service(name: str, serve_logs: bool, arguments: tuple[str, ...]) -> None:
    """Run one service of `up`, or a Celery worker. Arguments go to Airflow's command."""
    from waypost.deploy.processes import run_in_foreground
    from waypost.deploy.runner import as_scheduler

    command = [*command_of(name, serve_logs), *arguments]
    with opened_deployment() as deployment:
        if name == "worker":
            sys.exit(run_in_foreground(command, deployment.worker_environment(), _WORKER_GRACE_SECONDS))
        deployment.passwords()
        environment = deployment.airflow_environment()
        with as_scheduler(deployment.home, environment) if name == "scheduler" else nullcontext():
            sys.exit(run_in_foreground(command, environment))


@waypost.command()
def host() -> None:
    """Run the registry host beside an Airflow of your own, with that Airflow's settings."""
    os.execv(sys.executable, command_of("host"))


@waypost.command()
@click.argument("name", type=_SERVICE)
def health(name: str) -> None:
    """Exit with 1 unless the service is at work."""
    from waypost.deploy.deployment import server_url
    from waypost.deploy.health import airflow_sees, worker_answers
    from waypost.store.database import is_locked

    with opened_deployment() as deployment:
        if name == "host":
            # Of several hosts one leads, and the others are well while it does.
            with deployment.database().connect() as connection:
                is_healthy = is_locked(connection, "host")
        elif name == "worker":
            is_healthy = worker_answers(deployment.worker_environment())
        else:
            is_healthy = airflow_sees(name, deployment.plain_environment(), server_url(deployment.home))
    if not is_healthy:
        raise RefusedError(f"The {name} is not healthy.")
    click.echo(f"The {name} is healthy.")


@waypost.command()
@click.argument("user", default="admin")
def login(user: str) -> None:
    """Print the generated login of a user of Airflow's pages."""
    with opened_deployment() as deployment:
        passwords = deployment.passwords()
    if not passwords:
        raise RefusedError("Your auth manager keeps the users. With FAB, run `waypost airflow users create`.")
    if user not in passwords:
        raise RefusedError(f"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS has no {user}, only {', '.join(passwords)}.")
    click.echo(f"Username: {user}\nPassword: {passwords[user]}")


@waypost.command(context_settings=PASSES_ON, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def airflow(arguments: tuple[str, ...]) -> None:
    """Run Airflow's own command line with Waypost's settings."""
    from waypost.deploy.processes import run_in_foreground

    with opened_deployment() as deployment:
        is_database_tool = arguments[:1] == ("db",)
        environment = deployment.database_tool_environment() if is_database_tool else deployment.airflow_environment()
        sys.exit(run_in_foreground([*AIRFLOW, *arguments], environment))


@waypost.command(context_settings=PASSES_ON)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(arguments: tuple[str, ...]) -> None:
    """Open psql on the database, starting the private one if need be. Arguments go to psql."""
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import Conninfo

    from waypost.deploy.postgres import PrivatePostgres

    with opened_deployment() as deployment:
        # In the environment, arguments such as -U override these, and other users cannot read the password.
        variables = {one.keyword.decode(): one.envvar.decode() for one in Conninfo.get_defaults() if one.envvar}
        given = conninfo_to_dict(deployment.database().conninfo)
        settings = {variables[name]: str(value) for name, value in given.items() if name in variables}
        program = PrivatePostgres(deployment.home).program("psql")
        # Ctrl-C is for psql's query.
        signal.signal(signal.SIGINT, lambda *_: None)
        code = subprocess.call([program, *arguments], env=os.environ | settings)
    sys.exit(code)
