"""After the last partition: count the changes, close the rows that they outdate, or index the new table."""

import os
import time
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from psycopg import sql

from waypost.errors import BadInputError
from waypost.lifecycle.drafts import Draft, Receipt
from waypost.overture import contents, credits, links, row_keys
from waypost.overture.changelog import read_changelog
from waypost.overture.load import Load
from waypost.overture.plan import Contents, Counts, Loaded, NeedsSnapshotError, edition_of
from waypost.overture.releases import PLAIN, release_order
from waypost.overture.tables import FEATURES
from waypost.paths import sql_file
from waypost.store.bulk import in_parallel, stage_keys, tune_for_bulk_work
from waypost.store.duck import MAX_THREADS, Duck, duck_session, literal
from waypost.store.layout import Column
from waypost.words import counted

# In a real month about one row in a thousand crosses a small area's edge, and two in the world are taken down.
_REPAIRABLE_ROWS, _REPAIRABLE_SHARE = 20, 0.02
# Under `waypost run` this shares a process with the memory that loading has left behind. Larger joins spill.
_MEMORY_LIMIT = "500MB"


def finish_tables(load: Load) -> Receipt:
    """Its receipt is all that is known of the loaded release."""
    started, loaded = time.monotonic(), _from_receipts(load)
    with duck_session(load.home) as duck:
        duck.execute(f"SET memory_limit = {literal(_MEMORY_LIMIT)}")
        artifacts = row_keys.attach_keys(duck, load.artifacts, "fresh", loaded)
        if loaded.patched and load.before:
            writing = [partial(_close_rows, load, _outdated_rows(load, load.before, duck))]
        else:
            statements = [*load.layout.index_statements(FEATURES, load.id), sql.SQL("ANALYZE {}").format(load.child())]
            writing = [partial(execute, load, statement) for statement in statements]
        # The first may take as long as all the others together, so it keeps a core to itself.
        duck.execute(f"SET threads = {max(1, min((os.cpu_count() or 1) - 1, MAX_THREADS))}")
        in_parallel([writing[0], partial(_compare, load, loaded, duck), *writing[1:]], spare=0)
    loaded.licences, loaded.datasets = credits.summarise(entry for one in artifacts for entry in one.facts["credits"])
    loaded.timings["finish"] = round(time.monotonic() - started, 3)
    return loaded.model_dump(mode="json")


def _from_receipts(load: Load) -> Loaded:
    plan, receipts = load.plan.model_dump(), load.receipts(FEATURES).values()
    plan["partitions"] = [planned | receipt for planned, receipt in zip(plan["partitions"], receipts, strict=True)]
    plan["timings"]["partitions"] = round(sum(receipt["seconds"] for receipt in receipts), 3)
    loaded = Loaded(
        **plan, row_count=sum(one["rows"] for one in receipts), bytes_read=sum(one["bytes_read"] for one in receipts)
    )
    if not loaded.row_count:
        raise BadInputError(
            f"The release {loaded.release} has no {loaded.form.type} in the area. Is it west, south, east, north?"
        )
    # A load that an earlier Waypost began has partitions that were not measured.
    if all("contents" in one for one in receipts):
        loaded.contents = contents.total(Contents(**one["contents"]) for one in receipts)
    return loaded


def _outdated_rows(load: Load, before: Loaded, duck: Duck) -> Path:
    row_keys.attach_keys(duck, load.artifacts, "held", before)
    file, query = (
        duck.scratch / "outdated.parquet",
        "SELECT replace(id, chr(0), '') AS id, hash FROM held ANTI JOIN fresh USING (hash)",
    )
    duck.execute(f"COPY ({query}) TO {literal(file)}")
    return file


def _compare(load: Load, loaded: Loaded, duck: Duck) -> None:
    if repeated := duck.value(sql_file("overture/repeated_id")):
        raise BadInputError(
            f"The release {load.plan.release} has the id {repeated} more than once. Do its files overlap?"
        )
    loaded.counts = _count_changes(load, loaded, duck)


def _count_changes(load: Load, plan: Loaded, duck: Duck) -> Counts:
    predecessor = load.before
    if predecessor is None:
        return Counts(added=plan.row_count, changed=0, removed=0, unchanged=0)
    # Loading a release again does not change what it changed.
    if edition_of(plan.model_dump(mode="json")) == edition_of(predecessor.model_dump(mode="json")):
        return predecessor.counts
    try:
        row_keys.attach_keys(duck, load.artifacts, "held", predecessor)
    except NeedsSnapshotError:
        if plan.mode == "delta":
            raise
        return Counts()
    is_announced = plan.mode == "delta" and PLAIN not in plan.release
    if is_announced:
        read_changelog(load.artifacts, links.changelog_of(load.config, plan), plan, predecessor).attach(duck)
    else:
        duck.execute("CREATE TABLE changelog (id VARCHAR, was_added BOOL, was_removed BOOL, was_changed BOOL)")
    duck.run("overture/differences")
    counts = duck.rows(sql_file("overture/counts"))[0]
    if not is_announced:
        return Counts(**counts | {"repaired": 0})
    if counts["unexplained"] > max(_REPAIRABLE_ROWS, _REPAIRABLE_SHARE * predecessor.row_count):
        (day, patch), (held_day, held_patch) = release_order(plan.release), release_order(predecessor.release)
        # After a skipped patch, the likelier cause is a changelog that starts from it.
        skipped_patch = patch > (held_patch + 1 if day == held_day else 0)
        raise NeedsSnapshotError(
            "missing_predecessor" if skipped_patch else "reconciliation_failed",
            f"{counted(counts['unexplained'], 'row differs', 'rows differ')} from {predecessor.release}"
            " without the changelog saying so.",
        )
    return Counts(**counts)


def _close_rows(load: Load, outdated: Path) -> None:
    with load.fenced() as connection, pq.ParquetFile(outdated) as hashes:
        tune_for_bulk_work(connection)
        columns = [Column("id", "text"), Column("hash", "bigint")]
        stage_keys(connection, "outdated", columns, hashes.iter_batches())
        close = sql.SQL(
            "UPDATE {0} AS stored SET valid_to = {1} FROM outdated WHERE stored.id = outdated.id"
            " AND stored.hash = outdated.hash AND valid_to IS NULL AND valid_from < {1}"
        )
        connection.execute(close.format(load.child(), load.id))


def execute(draft: Draft, statement: sql.Composed) -> None:
    with draft.fenced() as connection:
        tune_for_bulk_work(connection)
        connection.execute(statement)
