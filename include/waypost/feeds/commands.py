"""The commands that compare feeds, try a pipeline, and promote a version."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import click

from waypost.command_line import (
    AS_JSON,
    AUTHOR,
    ENCODING,
    FEED_PATH,
    Site,
    keep_pandas_out,
    show_push,
)
from waypost.feeds.file_commands import fingerprint, validate
from waypost.formats.tabular.text import Reading

_LISTED = 20
_WOULD = {
    "published": "A run would publish this.",
    "held": "A run would hold this.",
    "failed": "A run would fail.",
    "withheld": "A run would leave this out.",
}


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--ignore-non-spec", is_flag=True, help="Leave out files and columns that the spec does not define.")
@click.option("--all", "lists_all", is_flag=True, help="List every route, stop and trip.")
@FEED_PATH
@ENCODING
@AS_JSON
@click.pass_obj
def diff(
    site: Site,
    old: str,
    new: str,
    ignore_non_spec: bool,
    lists_all: bool,
    feed_path: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Say what changed between two GTFS feeds. Each is a file, or an asset as KEY, KEY@N or KEY@held."""
    keep_pandas_out()
    from waypost.formats.diffs.comparing import Side, compare_feeds
    from waypost.formats.diffs.wording import as_text

    sides = {name: Side(name, Path(name), Reading(encoding, feed_path)) for name in (old, new) if Path(name).is_file()}
    if stored := [name for name in (old, new) if name not in sides]:
        if files := [name for name in stored if name.lower().endswith(".zip") or Path(name).exists()]:
            raise click.BadParameter(f"{files[0]} is no file. Give a GTFS zip, or an asset's key.")
        from waypost.feeds.changes import side_named

        with site.registry() as registry:
            sides |= {name: side_named(registry, name) for name in stored}
    found = compare_feeds(sides[old], sides[new], ignore_non_spec, slice(None if lists_all else _LISTED))
    click.echo(
        json.dumps(found, indent=2, ensure_ascii=False) if as_json else as_text(found, 10**9 if lists_all else _LISTED)
    )


@click.command("try")
@click.argument("pipeline")
@click.option("-o", "--output", "folder", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--input", "inputs", multiple=True, metavar="KEY=FILE|KEY@N", help="Instead of that asset's latest version."
)
@ENCODING
@click.pass_obj
def try_(site: Site, pipeline: str, folder: Path, inputs: tuple[str, ...], encoding: str | None) -> None:
    """Build a schedule pipeline's output, report and diff, and publish nothing.

    Exits with 1 if a run would not publish it.
    """
    keep_pandas_out()
    from waypost.feeds.changes import version_named
    from waypost.feeds.trial import try_pipeline
    from waypost.formats.diffs.wording import as_text, headline
    from waypost.store.files import as_json

    with ExitStack() as stack:
        registry = stack.enter_context(site.registry())
        connection = stack.enter_context(registry.connect())
        given = {}
        for text in inputs:
            key, _, source = text.partition("=")
            is_file = bool(source) and ("@" not in source or Path(source).exists())
            given[key.partition("@")[0]] = Path(source) if is_file else version_named(connection, source or key)
        built = registry.scratch / "feed.zip"
        result = try_pipeline(
            registry,
            connection,
            pipeline.removeprefix("feed_") if f"feed_{pipeline}" not in registry.config.datasets else pipeline,
            given,
            built,
            encoding,
        )
        folder.mkdir(parents=True, exist_ok=True)
        # What an earlier trial left must not pass for this one's.
        for name in ("feed.zip", "diff.json", "diff.txt"):
            (folder / name).unlink(missing_ok=True)
        if built.exists():
            shutil.move(built, folder / "feed.zip")
    changes = result.pop("diff")
    (folder / "report.json").write_bytes(as_json(result))
    if changes:
        (folder / "diff.json").write_bytes(as_json(changes))
        (folder / "diff.txt").write_text(as_text(changes, _LISTED) + "\n", encoding="utf-8")
    lines = [f"{finding['level'].capitalize()}: {finding['message']}" for finding in result["findings"]]
    lines += [changes and headline(changes), result["error"], f"{_WOULD[result['outcome']]} See {folder}"]
    click.echo("\n".join(filter(None, lines)))
    sys.exit(result["outcome"] != "published")


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--version", "number", type=int, metavar="N", help="By default, the latest.")
@AUTHOR
@AS_JSON
@click.pass_obj
def promote(site: Site, source: str, target: str, number: int | None, author: str, as_json: bool) -> None:
    """Make a version of one asset the next version of a pushed one."""
    from waypost.registry import promoting

    with site.registry() as registry:
        answer = promoting.promote(registry, source, target, number, author)
    show_push(
        answer | {"summary": [f"From {source}@{answer['promoted']['version']}", *answer.get("summary", ())]}, as_json
    )


@click.command()
@click.argument("pipeline")
@click.argument("key")
@click.option("-o", "--output", required=True, type=click.File("wb", atomic=True, lazy=True))
@click.pass_obj
def overrides(site: Site, pipeline: str, key: str, output: BinaryIO) -> None:
    """Write an overrides asset with the ids that its stops or routes have today."""
    from waypost.feeds.todays_overrides import with_todays_ids

    with site.registry() as registry:
        output.write(with_todays_ids(registry, pipeline, key))


COMMANDS = (diff, try_, overrides, promote, fingerprint, validate)
