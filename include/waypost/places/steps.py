"""The steps between a plan and its publication. Each can be run again, and none needs Airflow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from waypost.errors import RefusedError
from waypost.lifecycle import generations, publishing
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Receipt
from waypost.overture import finishing, loading, reconciliation
from waypost.overture.load import FINISHED, RECONCILED
from waypost.overture.plan import NeedsSnapshotError
from waypost.places import deriving, profiles
from waypost.places.derivation import CONTRACT, Derivation
from waypost.registry import alerts

log = logging.getLogger(__name__)

# Asked for, or the usual way of things.
_UNREMARKABLE = (None, "forced", "no_predecessor")


def load_partition(draft: Derivation, number: int) -> Receipt:
    if not draft.is_building:
        return {"partition": number}
    with draft.falling_back():
        byproduct = profiles.BYPRODUCT if draft.wanted.needs_profiles else None
        return {"partition": number, **loading.load_partition(draft, number, byproduct)}
    return {"partition": number, "fell_back": True}


def finish_tables(draft: Derivation) -> None:
    if not draft.pending_partitions():
        with draft.falling_back():
            draft.once(FINISHED, partial(finishing.finish_tables, draft))


def reconcile(draft: Derivation) -> list[int]:
    """The partitions to load again: none, unless the generation fell back."""
    if draft.receipts(FINISHED):
        with draft.falling_back():
            draft.once(RECONCILED, partial(reconciliation.reconcile, draft))
            log.info("All %s places agree with the release files", f"{draft.loaded.row_count:,}")
    return Derivation(draft.database, draft.home, draft.id).pending_partitions()


def plan_derived(draft: Derivation) -> list[int]:
    """The units that are still to do."""
    with _reconciled(draft):
        deriving.divide(draft)
    return deriving.pending_units(draft)


def derive(draft: Derivation, number: int) -> None:
    with _reconciled(draft):
        deriving.derive_unit(draft, number)


def finish_derived(draft: Derivation) -> None:
    with _reconciled(draft):
        if deriving.pending_units(draft):
            raise RefusedError("Some derived data is not computed. Clear plan_derived with its downstream tasks.")
        draft.once(CONTRACT, partial(deriving.finish, draft))


def publish(draft: Derivation, dataset: Dataset) -> None:
    with _reconciled(draft), draft.database.connect() as connection:
        if draft.is_building:
            if not (contract := draft.receipts(CONTRACT)):
                raise RefusedError("The derived data is not finished. Clear plan_derived with its downstream tasks.")
            publishing.conclude(connection, draft.home, dataset, draft.generation, contract[0])
        publishing.require_published(connection, draft.id)
        if draft.plan.fallback_reason not in _UNREMARKABLE:
            text = f"{dataset.dag_id} fell back to a snapshot ({draft.plan.fallback_reason}). {draft.plan.explanation}"
            alerts.add(connection, "fallback", dataset.dag_id, text, f"fallback:{draft.id}")


@contextmanager
def _reconciled(draft: Derivation) -> Iterator[None]:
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
