"""The commands that decide on matches and problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from waypost.command_line import (
    AUTHOR,
    DATASET,
    FILE,
    Site,
)
from waypost.lifecycle.statistics.values import shown

if TYPE_CHECKING:
    from waypost.conflation.reviewed import Reviewed
    from waypost.store.database import Connection


@click.command()
@DATASET
@click.argument("verdict", type=click.Choice(["confirm", "reject", "set", "false", "other_side"]), metavar="VERDICT")
@click.argument("subject", metavar="STOP|PROBLEM")
@click.argument("osm", required=False)
@click.option("--note", default="")
@AUTHOR
@click.pass_obj
def decide(site: Site, name: str, verdict: str, subject: str, osm: str | None, note: str, author: str) -> None:
    """Decide on a match or a problem.

    \b
    confirm STOP OSM     The match is right. OSM is such as node/123.
    set STOP OSM         This is the stop's object.
    reject STOP [OSM]    Not this object, or none at all.
    false PROBLEM        It is no problem. PROBLEM is its problem_id.
    other_side PROBLEM   The fault is the feed's or ATLAS's, not OSM's.
    """
    from waypost.conflation import decisions

    field = "problem_id" if verdict in decisions.ON_PROBLEMS else "stop_id"
    request = decisions.request_of({"verdict": verdict, field: subject, "osm": osm, "note": note})
    with _opened(site, name) as (connection, dataset):
        click.echo(decisions.receipt(decisions.decide(connection, dataset, request, author), request))


@click.group("decisions")
def decisions_group() -> None:
    """List, undo, export and import decisions."""


@decisions_group.command("list")
@DATASET
@click.pass_obj
def list_(site: Site, name: str) -> None:
    """Show those that stand, with those to review first."""
    from waypost.conflation import decisions

    with _opened(site, name) as (connection, dataset):
        for one in decisions.listed(connection, dataset):
            what = " ".join(one[key] for key in ("verdict", "problem_id", "stop_id", "osm") if one[key])
            review = f"REVIEW: {one['review_because']}" if one["review_because"] else ""
            cells = (str(one["id"]), what, f"by {one['author']}", shown(one["decided_at"]), one["note"], review)
            click.echo("  ".join(filter(None, cells)))


@decisions_group.command()
@DATASET
@click.argument("decision", type=click.IntRange(1, 2**62))
@AUTHOR
@click.pass_obj
def undo(site: Site, name: str, decision: int, author: str) -> None:
    """Take one back, by its number."""
    from waypost.conflation import decisions

    with _opened(site, name) as (connection, dataset):
        decisions.undo(connection, dataset, decision, author)
    click.echo(f"Decision {decision} is undone.")


@decisions_group.command()
@DATASET
@click.option("-o", "--output", type=click.File("w", "utf-8", atomic=True), default="-")
@click.pass_obj
def export(site: Site, name: str, output: IO[str]) -> None:
    """Write them all as JSON."""
    from waypost.conflation import decisions

    with _opened(site, name) as (connection, dataset):
        output.write(decisions.export(connection, dataset))


@decisions_group.command("import")
@DATASET
@click.argument("file", type=FILE)
@click.pass_obj
def import_(site: Site, name: str, file: Path) -> None:
    """Add those of an export."""
    from waypost.conflation import decisions

    decisions.require_importable(file.stat().st_size)
    with _opened(site, name) as (connection, dataset):
        click.echo(f"New decisions: {decisions.import_(connection, dataset, file.read_bytes()):,}.")


@contextmanager
def _opened(site: Site, name: str) -> Iterator[tuple[Connection, Reviewed]]:
    from waypost.conflation.reviewed import reviewed

    with site.dataset(name) as (connection, _, dataset):
        yield connection, reviewed(dataset)


COMMANDS = (decide, decisions_group)
