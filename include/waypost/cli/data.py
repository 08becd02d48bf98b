"""The commands that look into the data."""

import json
import os
import re
import signal
import subprocess
import sys

import click

from waypost.cli.base import AS_JSON, PASSES_ON, keep_pandas_out, opened_deployment, waypost


class _Search(click.Command):
    """Click has no option that takes either four values or none, so `--meaning W S E N` is read as two options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--meaning" in args:
            after = args.index("--meaning") + 1
            if re.match(r"([-+]?[\d.]+ ){2}", " ".join([*args[after:], ""])):
                args = [*args[:after], "--box", *args[after:]]
        return super().parse_args(ctx, args)


@waypost.command(cls=_Search)
@click.argument("query")
@click.option("--near", nargs=2, type=float, metavar="LON LAT", help="Rank nearer places higher.")
@click.option("--meaning", is_flag=True, help="Search by meaning, around --near or in the box W S E N that follows.")
@click.option("--box", nargs=4, type=float, hidden=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True)
@AS_JSON
def search(
    query: str,
    near: tuple[float, float] | None,
    meaning: bool,
    box: tuple[float, float, float, float] | None,
    limit: int,
    as_json: bool,
) -> None:
    """Find places by name and address, or by meaning."""
    from waypost.places.searching import render_results, search_by_name
    from waypost.store.migrations import migrate

    if meaning and not (near or box):
        raise click.UsageError("--meaning needs --near LON LAT, or a box: --meaning W S E N.")
    with opened_deployment() as deployment, deployment.database().connect() as connection:
        migrate(connection)
        if meaning:
            from waypost.places.meaning import search_by_meaning

            found = search_by_meaning(connection, query, box, limit, near)
        else:
            found = search_by_name(connection, query, near, limit)
    click.echo(json.dumps(found, indent=2, ensure_ascii=False) if as_json else render_results(found))


@waypost.group()
def stats() -> None:
    """The statistics files."""


@stats.command()
def regenerate() -> None:
    """Count `summary` and `problems` again from the database, and rebuild the PDF."""
    keep_pandas_out()
    from waypost.stops import statistics
    from waypost.store.migrations import migrate

    with opened_deployment() as deployment, deployment.database().connect() as connection:
        migrate(connection)
        statistics.regenerate(connection, deployment.home)
        click.echo(f"Wrote stats.json and stats_summary.pdf in {deployment.home.data}")


@waypost.command(context_settings=PASSES_ON)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(arguments: tuple[str, ...]) -> None:
    """Open psql on the database, starting the private one if need be. Arguments go to psql."""
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import Conninfo

    from waypost.local.postgres import PrivatePostgres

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
