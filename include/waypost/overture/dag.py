"""
### An Overture type

Follows Overture's releases of one type for the configured area, and publishes `current`, `changes` and `releases` in
the schema `overture_<name>`. Until `publish` succeeds, readers see the previous release.

`preflight` logs its reason. A `delta` starts from what is published. When it cannot, the run takes a `snapshot`
instead. If the cause shows only midway, the group `fallback` does that within the same run.

**If `publish` holds the result**, its log has the figures. `waypost approve overture_<name>` publishes it, and a later
good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Finished partitions are not loaded again, by this run or by the next one for the same release.

**A backfill** applies the newest release on or before each date. Its runs take turns, and never go backwards.

**After `waypost rollback overture_<name>`**, runs leave the rolled-back release alone unless `release` names it.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from airflow.sdk import task, task_group

from waypost.lifecycle import runs
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.planning import Idle
from waypost.orchestration.airflow_internals import is_running
from waypost.orchestration.dags import ANY_PATH, end_after
from waypost.orchestration.tasks import UP_TO_DATE, Work, on_first_use, step
from waypost.overture.load import Load

if TYPE_CHECKING:
    from waypost.overture import discovery, planning, steps
else:
    discovery, planning, steps = (
        on_first_use(f"waypost.overture.{name}") for name in ("discovery", "planning", "steps")
    )

log = logging.getLogger(__name__)

Receipt = dict[str, Any]
# For the steps that go over the whole area at once, which may be the planet.
WHOLE_AREA_MINUTES = 360


@dataclass(frozen=True)
class Loading:
    """Where other tasks join those that load a release."""

    discovered: Any
    turn: Any
    up_to_date: Any
    # It has the `generation`, which is reconciled once `fallback` has ended too.
    reconciled: Any
    fallback: Any


def graph(dataset: Dataset) -> None:
    @step(dataset, trigger_rule=ANY_PATH)
    def publish(work: Work, generation: int) -> None:
        steps.publish(work.draft(Load, generation), work.dataset)

    loading = loading_tasks(dataset, Load, lambda *given: planning.Planner(*given), steps)
    published = publish(loading.reconciled["generation"])
    loading.fallback >> published
    end_after([published, loading.up_to_date], dataset)


def listed(work: Work, draft: Load, numbers: list[int]) -> list[int]:
    work.hand_on("generation", draft.id)
    return numbers


def loading_tasks(dataset: Dataset, kind: type[Load], planner: Callable[..., Any], own_steps: Any) -> Loading:
    """`own_steps` is the module whose `load_partition` is used."""

    def draft_of(work: Work, generation: object) -> Load:
        return work.draft(partial(kind, config=work.dataset.section), generation)

    @step(dataset)
    def discover(work: Work) -> Receipt:
        asked = work.options(work.dataset.options).release
        found = discovery.discover(work.connection, dataset.name, work.dataset.section, asked, work.past_day())
        return vars(found) if isinstance(found, Idle) else {"release": found}

    @step(dataset, kind=task.sensor, mode="reschedule", poke_interval=5, timeout=48 * 3600)
    def wait_for_turn(work: Work) -> bool:
        holder = runs.claim_turn(
            work.connection, dataset.name, work.key.run_id, partial(is_running, work.context["ti"])
        )
        if holder != work.key.run_id:
            log.info("Waiting for the run %s to end.", holder)
        return holder == work.key.run_id

    @step(dataset, minutes=120)
    def preflight(work: Work, found: Receipt) -> Receipt:
        if "release" not in found:
            return work.rests(Idle(**found))
        given = work.connection, work.home, work.dataset, work.options(work.dataset.options), work.key.run_id
        if isinstance(planned := planner(*given).plan(found["release"]), Idle):
            return work.rests(planned)
        how = (planned.plan[key] for key in ("mode", "fallback_reason", "explanation"))
        return work.chose(*how) | {"generation": planned.id}

    @task.branch
    def choose_mode(planned: Any) -> str:
        return str(planned["branch"])

    @task
    def taken(planned: Any) -> Any:
        """Shows the branch in the graph."""
        return planned.get("generation")

    @step(dataset, trigger_rule=ANY_PATH)
    def list_partitions(work: Work, generation: Any) -> list[int]:
        draft = draft_of(work, generation)
        return listed(work, draft, draft.pending_partitions())

    @step(dataset, minutes=60)
    def load_partition(work: Work, generation: int, number: int) -> Receipt:
        return dict(own_steps.load_partition(draft_of(work, generation), number))

    @step(dataset, WHOLE_AREA_MINUTES)
    def finish_tables(work: Work, generation: int) -> int:
        steps.finish_tables(draft_of(work, generation))
        return generation

    @step(dataset, WHOLE_AREA_MINUTES)
    def reconcile(work: Work, generation: int) -> list[int]:
        draft = draft_of(work, generation)
        return listed(work, draft, steps.reconcile(draft))

    def load(partitions: Any, **options: Any) -> Any:
        finished = finish_tables.override(**options)(partitions["generation"])
        load_partition.partial(generation=partitions["generation"]).expand(number=partitions) >> finished
        return reconcile(finished)

    discovered, turn = discover(), wait_for_turn()
    planned = preflight(discovered)
    discovered >> turn >> planned
    up_to_date, delta, snapshot = (taken.override(task_id=mode)(planned) for mode in (UP_TO_DATE, "delta", "snapshot"))
    choose_mode(planned) >> [up_to_date, delta, snapshot]
    # It finishes with nothing to load too, when an earlier run left every checkpoint.
    reconciled = load(list_partitions([delta, snapshot]), trigger_rule=ANY_PATH)
    return Loading(discovered, turn, up_to_date, reconciled, task_group(group_id="fallback")(load)(reconciled))
