"""The commands about datasets: their status, and deciding what they serve."""

import json
from typing import TYPE_CHECKING

import click

from waypost import kinds
from waypost.cli.base import SITE, opened_deployment, waypost
from waypost.command_line import AS_JSON, AUTHOR, DATASET
from waypost.errors import RefusedError

if TYPE_CHECKING:
    from waypost.config import Config
    from waypost.lifecycle.dataset import Dataset
    from waypost.store.database import Connection

_NOTE = click.option("--note", default="", metavar="TEXT", help="Why, for the history.")
_STILL_HELD = click.option("--generation", type=int, metavar="N", help="Only if this is still the one that is held.")


@waypost.command()
@click.argument("name", metavar="[DATASET]", required=False)
@AS_JSON
def status(name: str | None, as_json: bool) -> None:
    """Show each dataset's state in a line, or all that is known of one dataset or asset."""
    from waypost.deploy.deployment import catch_up_with_airflow
    from waypost.store.migrations import is_initialised, migrate

    config, problem = kinds.config_file().or_problem()
    text = None
    with opened_deployment() as deployment:
        if not deployment.is_unused:
            with deployment.database().connect() as connection:
                if is_initialised(connection):
                    migrate(connection)
                    catch_up_with_airflow(deployment, connection, config)
                    text = _told(connection, config, name, as_json, problem)
    click.echo(text or _told(None, config, name, as_json, problem))
    if problem:
        raise RefusedError(problem)


@waypost.command()
@DATASET
@_STILL_HELD
@_NOTE
@AUTHOR
def approve(name: str, generation: int | None, note: str, author: str) -> None:
    """Publish the result that the check has held."""
    from waypost.lifecycle import publishing
    from waypost.lifecycle.actions import Actor

    with SITE.dataset(name) as (connection, home, dataset):
        click.echo(publishing.approve(connection, home, dataset, generation, Actor(author, note)))


@waypost.command()
@DATASET
@_STILL_HELD
@click.option(
    "--input", "inputs", multiple=True, metavar="KEY", help="An input to keep out. By default those at fault."
)
@_NOTE
@AUTHOR
def reject(name: str, generation: int | None, inputs: tuple[str, ...], note: str, author: str) -> None:
    """Discard what is held. Runs use the served version of its faulty input, until that changes."""
    from waypost.lifecycle import leaving
    from waypost.lifecycle.actions import Actor

    with SITE.dataset(name) as (connection, _, dataset):
        click.echo(leaving.reject(connection, dataset, generation, inputs, Actor(author, note)))
        _name_owed_runs(connection, [dataset])


@waypost.command()
@DATASET
@click.option("--to", type=int, metavar="N", help="A generation that `status` lists. By default the last that differs.")
@click.option("--pin", is_flag=True, help="Publish nothing more, however new, until `resume`.")
@_NOTE
@AUTHOR
def rollback(name: str, to: int | None, pin: bool, note: str, author: str) -> None:
    """Serve an earlier generation, also in the datasets that follow it. No run publishes the inputs that it leaves."""
    from waypost.deploy.dag_runs import RunRequest
    from waypost.deploy.runner import run_dag
    from waypost.lifecycle import going_back
    from waypost.lifecycle.actions import Actor
    from waypost.store.database import is_locked

    with SITE.dataset(name) as (connection, home, dataset):
        click.echo(going_back.roll_back(connection, home, dataset, to, pin, by=Actor(author, note)))
        # Nothing else would end the serving of what was withdrawn.
        for follower in () if is_locked(connection, "host") else going_back.still_serving(connection, dataset):
            click.echo(f"Running {follower.dag_id}, since no host is running.")
            with opened_deployment() as deployment:
                if not run_dag(deployment, RunRequest(follower.dag_id, {"fetch": False}), click.echo):
                    raise RefusedError(f"{name} is rolled back, but {follower.name} still serves what was withdrawn.")
        _name_owed_runs(connection, [dataset, *going_back.followers_of(dataset)])


@waypost.command()
@DATASET
@_NOTE
@AUTHOR
def resume(name: str, note: str, author: str) -> None:
    """End a rollback, a rejection or a pin, and follow the latest inputs again."""
    from waypost.lifecycle import leaving
    from waypost.lifecycle.actions import Actor

    with SITE.dataset(name) as (connection, _, dataset):
        click.echo(leaving.resume(connection, dataset, Actor(author, note)))
        _name_owed_runs(connection, [dataset])


@waypost.command()
@DATASET
@click.option("--yes", "is_sure", is_flag=True, help="Without it, this only says what would go.")
@_NOTE
@AUTHOR
def drop(name: str, is_sure: bool, note: str, author: str) -> None:
    """Delete what a dataset or an asset that is no longer configured has stored."""
    from waypost.lifecycle import leftovers
    from waypost.lifecycle.actions import Actor

    config = kinds.config_file().load()
    with SITE.store() as (connection, home):
        click.echo(leftovers.drop(connection, home, config, name, Actor(author, note), is_sure))


def _told(connection: Connection | None, config: Config, name: str | None, as_json: bool, problem: str | None) -> str:
    from waypost.lifecycle import status_text
    from waypost.lifecycle.status import read_status

    document = read_status(connection, config, knows_config=not problem)
    parts = dict.fromkeys(config.wiring.assets) | document["assets"] | document["datasets"] | document["removed"]
    if name is not None and name not in parts:
        names = ", ".join(document["datasets"]) or "none"
        raise RefusedError(problem or f"No dataset or asset {name} is set up. The datasets are: {names}.")
    if as_json:
        return json.dumps(parts[name] if name else document, indent=2, ensure_ascii=False)
    return status_text.in_full(connection, document, config, name) if name else status_text.overview(document, config)


def _name_owed_runs(connection: Connection, some: list[Dataset]) -> None:
    from waypost.registry import windows
    from waypost.store.database import is_locked

    owed = {name for name, window in windows.open_windows(connection).items() if window.is_owed}
    for dataset in () if is_locked(connection, "host") else some:
        if dataset.window in owed:
            click.echo(f"No host is running to start it, so run `waypost run {dataset.dag_id}`.")
