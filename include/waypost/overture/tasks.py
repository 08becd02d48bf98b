"""The tasks that load a release, which the DAGs of places and of any other Overture type share."""

import logging
from functools import partial
from typing import Any

from airflow.sdk import Param, task

from waypost.lifecycle import runs
from waypost.lifecycle.drafts import Receipt, checkpoint
from waypost.lifecycle.planning import Idle
from waypost.orchestration.airflow_internals import is_running
from waypost.orchestration.tasks import ANY_PATH, Work, step, up_to_date
from waypost.overture.releases import RELEASE_NAME
from waypost.store.database import advisory_lock

log = logging.getLogger(__name__)

# For the steps that go over the whole area at once, which may be the planet.
WHOLE_AREA_MINUTES = 360
MODES = (runs.UP_TO_DATE, "delta", "snapshot")
RELEASE = Param(
    None,
    type=["string", "null"],
    pattern=f"^({RELEASE_NAME})?$",
    description="Such as 2026-11-18.0. Empty for the newest.",
)
FORCE_SNAPSHOT = Param(False, type="boolean", description="Reload everything, even if nothing changed.")


@step()
def discover(work: Work) -> Receipt:
    found = work.dataset.discover(work.request())
    return vars(found) if isinstance(found, Idle) else {"release": found}


@step(kind=task.sensor, mode="reschedule", poke_interval=5, timeout=48 * 3600)
def wait_for_turn(work: Work) -> bool:
    holder = runs.claim_turn(
        work.connection, work.dataset.name, work.key.run_id, partial(is_running, work.context["ti"])
    )
    if holder != work.key.run_id:
        log.info("Waiting for the run %s to end.", holder)
    return holder == work.key.run_id


@step(minutes=120)
def preflight(work: Work, found: Receipt) -> Receipt:
    return _plan(work, found)


def _plan(work: Work, found: Receipt) -> Receipt:
    if "release" in found:
        # Plain files are named by their bytes, which someone may have repaired before clearing the run.
        planned = work.plan(discovered=None if work.key.attempt and work.dataset.section.files else found["release"])
    else:
        planned = work.rest(Idle(**found))
    if isinstance(planned, Idle):
        return up_to_date(planned)
    how = (planned.plan[key] for key in ("mode", "fallback_reason", "explanation"))
    return work.chose(*how) | {"generation": planned.id}


@task.branch
def choose_mode(planned: Any) -> str:
    return str(planned["branch"])


@task
def taken(planned: Any) -> Any:
    """Shows the branch in the graph."""
    return planned.get("generation")


@step(trigger_rule=ANY_PATH)
def list_partitions(work: Work, generation: Any) -> list[int]:
    draft = work.draft(generation)
    work.hand_on("generation", draft.id)
    return list(draft.pending_partitions())


@step(minutes=60)
def load_partition(work: Work, generation: int, number: int) -> Receipt:
    if work.key.attempt:
        _plan_again(work, generation)
    draft = work.draft(generation)
    # Otherwise the group `fallback` loads what a new plan needs. No other load comes after that one.
    if draft.id != generation and work.context["task"].task_id.startswith("fallback."):
        for pending in draft.pending_partitions():
            work.dataset.load_partition(draft, pending)
    if number >= len(draft.plan.partitions):
        return {"partition": number}
    return dict(work.dataset.load_partition(draft, number))


def _plan_again(work: Work, generation: int) -> None:
    """Once for each time that the run is cleared, since a repaired file may not be the one that was planned for."""
    name = f"planned:{work.key.run_id}"
    with advisory_lock(work.connection, f"planning:{work.dataset.name}"):
        draft = work.draft(generation)
        if not draft.pending_partitions() or work.key.attempt in draft.receipts(name):
            return
        if planned := _plan(work, work.context["ti"].xcom_pull(task_ids="discover")).get("generation"):
            checkpoint(work.connection, planned, name, {}, work.key.attempt)


@step(WHOLE_AREA_MINUTES)
def finish_tables(work: Work, generation: int) -> int:
    from waypost.overture import steps

    steps.finish_tables(work.draft(generation))
    return generation


@step(WHOLE_AREA_MINUTES)
def reconcile(work: Work, generation: int) -> list[int]:
    """The partitions to load again, if the run has fallen back to a snapshot."""
    from waypost.overture import steps

    work.hand_on("generation", generation)
    return steps.reconcile(work.draft(generation))


@step()
def publish(work: Work, generation: int) -> None:
    work.build_and_publish(generation)


def load(partitions: Any, **options: Any) -> Any:
    """`load_partition` for each, then `finish_tables` and `reconcile`."""
    finished = finish_tables.override(**options)(partitions["generation"])
    load_partition.partial(generation=partitions["generation"]).expand(number=partitions) >> finished
    return reconcile(finished)
