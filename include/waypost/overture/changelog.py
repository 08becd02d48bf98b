"""A release's changelog: whether it starts from what is held, and which ids it announces."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from waypost.errors import BadInputError, MissingError, UnreachableError
from waypost.overture import row_keys
from waypost.overture.area import Area
from waypost.overture.geometries import bounds_of
from waypost.overture.parquet_files import OpenFile, refetching
from waypost.overture.plan import Loaded, NeedsSnapshotError, Plan
from waypost.overture.releases import File, is_release, release_day
from waypost.overture.rows import gathered
from waypost.overture.storage import below, list_files, list_folders
from waypost.paths import sql_file
from waypost.store.artifacts import Artifact, Artifacts, Facts
from waypost.store.bulk import in_parallel
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck
from waypost.words import counted

_KINDS = ("added", "removed", "data_changed", "unchanged")
# Takedowns leave a few ids that the next changelog still knows, or knows no longer.
_TOLERATED_ROWS, _TOLERATED_SHARE = 10, 0.005


def artifact_name(plan: Plan, predecessor: Loaded) -> str:
    held_rows = [partition.artifact for partition in predecessor.partitions]
    return f"changelog-{fingerprint(plan.changelog, plan.release, plan.area_fingerprint, held_rows)}"


def require_no_gap(location: str | None, plan: Plan, predecessor: Loaded, in_catalog: list[str]) -> None:
    """Changelogs outlive their releases, so their folders show a skipped release that has expired."""
    try:
        known = {*in_catalog, *filter(is_release, list_folders(location) if location else ())}
    except MissingError, UnreachableError:
        known = set(in_catalog)
    after, before = release_day(predecessor.release), release_day(plan.release)
    if skipped := sorted(name for name in known if after < release_day(name) < before):
        raise NeedsSnapshotError("missing_predecessor", f"The release {skipped[-1]} was never applied.")


def read_changelog(artifacts: Artifacts, location: str | None, plan: Plan, predecessor: Loaded) -> Artifact:
    """The table `changelog` for the area, once its base is found to be the predecessor."""

    def build(duck: Duck) -> Facts:
        row_keys.attach_keys(duck, artifacts, "held", predecessor)
        try:
            refetching(lambda: _load_entries(duck, _files(location, plan), Area.described_by(plan.area)))
        except UnreachableError as error:
            raise NeedsSnapshotError("changelog_missing", str(error)) from None
        except BadInputError as error:
            raise NeedsSnapshotError("corrupt_partition", f"Changelog: {error}") from None
        facts = duck.rows(sql_file("overture/changelog_base"))[0]
        _require_held_base(facts, predecessor)
        duck.run("overture/changelog")
        return facts

    return artifacts.ensure(artifact_name(plan, predecessor), ["changelog"], build)


def _files(location: str | None, plan: Plan) -> list[tuple[str, File]]:
    """A kind with no rows has no folder."""
    if location is None:
        raise NeedsSnapshotError("changelog_missing", "No changelog is configured.")
    folder = below(location, f"{plan.release}/theme={plan.form.theme}/type={plan.form.type}")
    try:
        listed = list_files(folder)
    except MissingError:
        listed = {}
    files = [
        (kind, File(below(folder, path), size=size))
        for path, size in sorted(listed.items())
        for kind in _KINDS
        if path.startswith(f"change_type={kind}/") and path.endswith(".parquet")
    ]
    if not files:
        raise NeedsSnapshotError("changelog_missing", f"The release {plan.release} has no changelog.")
    return files


def _load_entries(duck: Duck, files: list[tuple[str, File]], area: Area) -> None:
    def insert(kind: str, file: File) -> None:
        with duck.beside() as own:
            for entries in gathered(_entries_of(file, area), 2**18):
                own.connection.register("batch", entries)
                own.execute("INSERT INTO entries SELECT *, ? FROM batch", kind)

    duck.execute(f"CREATE OR REPLACE TABLE entries (id VARCHAR, is_inside BOOLEAN, kind ENUM{_KINDS})")
    in_parallel([partial(insert, *one) for one in files])


def _entries_of(file: File, area: Area) -> Iterator[pa.RecordBatch]:
    opened = OpenFile.open(file)
    for batch in opened.batches(list(opened.row_groups_in(area)), ["id", "bbox"], rows=2**18):
        west, south, east, north = bounds_of(batch)
        # A box is wider than its feature, so only one wholly inside says where that is.
        inside = area.contains(west, south) & area.contains(east, north)
        yield pa.record_batch({"id": batch["id"], "is_inside": inside})


def _require_held_base(facts: Facts, predecessor: Loaded) -> None:
    contradictions = facts["added_but_held"] + facts["kept_but_unknown"]
    if contradictions > max(_TOLERATED_ROWS, _TOLERATED_SHARE * predecessor.row_count) or (
        2 * facts["added_but_held"] > facts["added"]
    ):
        raise NeedsSnapshotError(
            "missing_predecessor",
            f"The changelog does not start from {predecessor.release}: it adds {counted(facts['added_but_held'], 'id')}"
            f" already held, and keeps or removes {facts['kept_but_unknown']:,} not held.",
        )
