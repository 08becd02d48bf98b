"""The proof that a generation's table equals its release.

Its rows are those of the files, by their number and the sum of their hashes. Those that a patch kept are as they were
when they were written, by Postgres's own hash of every stored value. Those written now have all their bytes, and a
sample of both reads back value by value.
"""

import time
from dataclasses import dataclass

from psycopg import sql

from waypost.lifecycle import tables
from waypost.lifecycle.drafts import Receipt
from waypost.overture import row_keys
from waypost.overture.columns import stored_columns
from waypost.overture.load import Load
from waypost.overture.plan import NeedsSnapshotError
from waypost.overture.read_back import first_difference
from waypost.overture.shapes import phrases_of
from waypost.overture.tables import FEATURES
from waypost.overture.views import shown_columns
from waypost.paths import sql_file
from waypost.store.bulk import tune_for_bulk_work
from waypost.store.database import Connection
from waypost.store.layout import Column

# Those of hash partitioning, which Postgres keeps the same from version to version.
_HASHES = {
    "text": "hashtextextended({}, {})",
    "double precision": "hashfloat8extended({}, {})",
    "bigint": "hashint8extended({}, {})",
    "integer": "hashint4extended({}, {})",
    "boolean": "hashint4extended({}::integer, {})",
}


@dataclass(frozen=True)
class _Span:
    """The rows that the same generations see."""

    valid_from: int
    valid_to: int | None
    rows: int
    checksum: int
    bytes: int
    seal: int


def reconcile(load: Load) -> Receipt:
    """Its receipt completes what is known of the loaded release."""
    started, loaded = time.monotonic(), load.loaded
    with load.fenced() as connection:
        spans = _spans(connection, load)
        if load.plan.patched and load.before:
            rows, _, seal = _seen_by(spans, load.generation.predecessor or 0)
            if (rows, seal) != (load.before.row_count, load.before.seal):
                raise NeedsSnapshotError("corrupt_partition", "The published rows are no longer as they were written.")
        rows, checksum, seal = _seen_by(spans, load.id)
        found = rows, checksum, sum(span.bytes for span in spans if span.valid_from == load.id)
        expected = (
            loaded.row_count,
            loaded.checksum,
            sum(one["bytes_written"] for one in load.receipts(FEATURES).values()),
        )
        if found != expected:
            told = "{:,} rows whose hashes sum to {}, and {:,} new bytes"
            raise NeedsSnapshotError(
                "reconciliation_failed",
                f"The table has {told.format(*found)}; the release has {told.format(*expected)}.",
            )
        _compare_samples(connection, load)
        tables.set_row_count(connection, load.id, FEATURES, rows)
    timings = loaded.timings | {"reconcile": round(time.monotonic() - started, 3)}
    return {"seal": seal, "closed_rows": sum(span.rows for span in spans) - rows, "timings": timings}


def _spans(connection: Connection, load: Load) -> list[_Span]:
    columns = [
        (sql.Identifier(one.name), one.type) for one in [Column("id", "text"), *stored_columns(load.plan.form.columns)]
    ]
    hashes = (sql.SQL(f"coalesce({_HASHES[kind]}, 0)").format(name, nth) for nth, (name, kind) in enumerate(columns))
    lengths = (sql.SQL("coalesce(octet_length({}), 0)").format(name) for name, kind in columns if kind == "text")
    query = sql.SQL(sql_file("overture/totals")).format(
        features=load.child(),
        generation=load.id,
        hashes=sql.SQL(" # ").join(hashes),
        lengths=sql.SQL(" + ").join(lengths),
    )
    tune_for_bulk_work(connection)
    return [_Span(first, end, *map(int, sums)) for first, end, *sums in connection.execute(query)]


def _seen_by(spans: list[_Span], generation_id: int) -> tuple[int, int, str]:
    seen = [one for one in spans if one.valid_from <= generation_id < (one.valid_to or generation_id + 1)]
    return sum(one.rows for one in seen), sum(one.checksum for one in seen), str(sum(one.seal for one in seen))


def _compare_samples(connection: Connection, load: Load) -> None:
    form, artifacts = load.plan.form, row_keys.find_keys(load.artifacts, load.loaded.partitions)
    samples = [sample for artifact in artifacts for sample in artifact.facts["samples"]]
    columns = shown_columns(form, sql.SQL("{}::text[]").format(phrases_of(form.shapes)))
    query = sql.SQL(sql_file("overture/read_back")).format(
        features=load.child(),
        columns=sql.SQL(", ").join([*columns, sql.SQL("extra::json")]),
        ids=[str(one["id"]) for one in samples],
        generation=load.id,
    )
    stored = {row["id"]: row for (row,) in connection.execute(query)}
    for sample in samples:
        if column := first_difference(sample, stored.get(str(sample["id"]))):
            raise NeedsSnapshotError("reconciliation_failed", f"The {column} of {sample['id']} reads back differently.")
