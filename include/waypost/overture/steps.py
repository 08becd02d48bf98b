"""The steps between a plan and its publication. Each can be run again, and none needs Airflow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from waypost.errors import RefusedError
from waypost.lifecycle import generations, publishing
from waypost.lifecycle.checks import Finding
from waypost.lifecycle.dataset import Dataset, Document
from waypost.lifecycle.drafts import Receipt
from waypost.overture import finishing, loading, reconciliation
from waypost.overture.load import Load
from waypost.overture.plan import FINISHED, RECONCILED, NeedsSnapshotError
from waypost.registry import alerts

log = logging.getLogger(__name__)

# Asked for, or the usual way of things.
_UNREMARKABLE = (None, "forced", "no_predecessor")


def load_partition(draft: Load, number: int, byproduct: loading.Byproduct | None = None) -> Receipt:
    if not draft.is_building:
        return {"partition": number}
    with draft.falling_back():
        return {"partition": number, **loading.load_partition(draft, number, byproduct)}
    return {"partition": number, "fell_back": True}


def finish_tables(draft: Load) -> None:
    if not draft.pending_partitions():
        with draft.falling_back():
            draft.once(FINISHED, partial(finishing.finish_tables, draft))


def reconcile(draft: Load) -> list[int]:
    """The partitions to load again: none, unless the generation fell back."""
    if draft.receipts(FINISHED):
        with draft.falling_back():
            draft.once(RECONCILED, partial(reconciliation.reconcile, draft))
            log.info("All %s rows agree with the release files", f"{draft.loaded.row_count:,}")
    return Load(draft.database, draft.home, draft.id).pending_partitions()


def publish(draft: Load, dataset: Dataset, contract: Document | None = None) -> None:
    with reconciled(draft), draft.database.connect() as connection:
        if draft.is_building:
            record = contract or draft.loaded.model_dump(mode="json")
            publishing.conclude(connection, draft.home, dataset, draft.generation, record, _retyped(draft))
        publishing.require_published(connection, draft.id)
        if draft.plan.fallback_reason not in _UNREMARKABLE:
            text = f"{dataset.dag_id} fell back to a snapshot ({draft.plan.fallback_reason}). {draft.plan.explanation}"
            alerts.add(connection, "fallback", dataset.dag_id, text, f"fallback:{draft.id}")


def _retyped(draft: Load) -> Iterator[Finding]:
    """Users' queries would find such a column empty, so the release that first retypes it is held."""
    known = draft.before.added_columns if draft.before else {}
    for name in sorted(draft.plan.added_columns.keys() & draft.plan.form.columns.keys()):
        message = f"The column {name} now holds {draft.plan.added_columns[name]}, so its values are only in `extra`."
        yield Finding("error" if draft.before and name not in known else "warning", "retyped", message)


@contextmanager
def reconciled(draft: Load) -> Iterator[None]:
    if draft.is_building and not draft.receipts(RECONCILED):
        raise RefusedError(
            f"{draft.plan.release} is not reconciled, so it is not published. The last fallback was"
            f" {draft.plan.fallback_reason}: {draft.plan.explanation} Clear the run from its start."
        )
    try:
        yield
    except NeedsSnapshotError as cause:
        # Local files were lost after the load. A new plan makes them again, which resuming this one would not.
        with draft.fenced(is_exclusive=True) as connection:
            generations.update(connection, draft.generation, state="dropped")
        raise RefusedError(f"{cause} Trigger a new run, or clear this one from its start.") from None
