"""
### Places refresh

Follows Overture's Places releases for the configured area and publishes `places.current`. Until `publish` succeeds,
readers see the previous release. `places.releases` has each release's contract.

`preflight` logs its reason. A `delta` writes only what changed. When it cannot, or a reload is quicker, the run takes
a `snapshot` instead. If the cause shows only midway, the group `fallback` does that within the same run.

`derive` updates OSM links, search documents and embeddings where their inputs changed, a run of map tiles to a task.
A new OSM version alone makes a `delta` that loads nothing.

**If `publish` holds the result**, its log has the figures. `waypost approve places` publishes it, and a later good
result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Finished partitions are not loaded again, by this run or by the next one for the same release.

**A backfill** applies the newest release on or before each date. Its runs take turns, and never go backwards.

**After `waypost rollback places`**, runs leave the rolled-back release alone unless `release` names it.
"""

import logging
from functools import partial
from typing import TYPE_CHECKING, Any

from airflow.sdk import task, task_group

from waypost.lifecycle import generations, runs
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.planning import Idle
from waypost.orchestration.airflow_internals import is_running
from waypost.orchestration.dags import ANY_PATH, end_after
from waypost.orchestration.tasks import UP_TO_DATE, Work, fetch_minutes, on_first_use, step
from waypost.places.contract import PlacesOptions
from waypost.places.derivation import Derivation

if TYPE_CHECKING:
    from waypost.overture import discovery
    from waypost.places import planning, steps
    from waypost.registry import fetching
else:
    discovery, fetching = on_first_use("waypost.overture.discovery"), on_first_use("waypost.registry.fetching")
    planning, steps = on_first_use("waypost.places.planning"), on_first_use("waypost.places.steps")

log = logging.getLogger(__name__)

Receipt = dict[str, Any]
# For the steps that go over the whole area at once, which may be the planet.
WHOLE_AREA_MINUTES = 360


def graph(places: Dataset) -> None:
    @step(places)
    def discover(work: Work) -> Receipt:
        served, asked = generations.head(work.connection, "places").generation, work.options(PlacesOptions).release
        found = discovery.discover(
            work.dataset.config.places, asked, work.past_day(), served.record["release"] if served else None
        )
        # Not the location, which may carry a signature.
        return vars(found) if isinstance(found, Idle) else {"release": found.release}

    @step(places, fetch_minutes(places))
    def fetch_osm(work: Work) -> list[str]:
        with work.registry() as registry:
            return [fetching.fetch_or_hold(registry, key) for key in work.dataset.input_assets]

    @step(places, kind=task.sensor, mode="reschedule", poke_interval=5, timeout=48 * 3600)
    def wait_for_turn(work: Work) -> bool:
        holder = runs.claim_turn(work.connection, "places", work.key.run_id, partial(is_running, work.context["ti"]))
        if holder != work.key.run_id:
            log.info("Waiting for the run %s to end.", holder)
        return holder == work.key.run_id

    @step(places, minutes=120)
    def preflight(work: Work, found: Receipt) -> Receipt:
        if "release" not in found:
            return work.rests(Idle(**found))
        given = work.dataset.config.places, work.options(PlacesOptions), found["release"], work.key.run_id
        if isinstance(planned := planning.plan(work.connection, work.home, *given), Idle):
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

    def listing(work: Work, generation: Any, list_for: Any) -> list[int]:
        draft = work.draft(Derivation, generation)
        work.hand_on("generation", draft.id)
        return list(list_for(draft))

    @step(places, trigger_rule=ANY_PATH)
    def list_partitions(work: Work, generation: Any) -> list[int]:
        return listing(work, generation, Derivation.pending_partitions)

    @step(places, minutes=60)
    def load_partition(work: Work, generation: int, number: int) -> Receipt:
        return steps.load_partition(
            work.draft(partial(Derivation, config=work.dataset.config.places), generation), number
        )

    @step(places, WHOLE_AREA_MINUTES)
    def finish_tables(work: Work, generation: int) -> int:
        steps.finish_tables(work.draft(partial(Derivation, config=work.dataset.config.places), generation))
        return generation

    @step(places, WHOLE_AREA_MINUTES)
    def reconcile(work: Work, generation: int) -> list[int]:
        return listing(work, generation, steps.reconcile)

    @step(places, minutes=120, trigger_rule=ANY_PATH)
    def plan_derived(work: Work, generation: int) -> list[int]:
        return listing(work, generation, steps.plan_derived)

    # Its tasks share the queue of all texts to embed.
    @step(places, minutes=720)
    def derive(work: Work, generation: int, number: int) -> None:
        steps.derive(work.draft(Derivation, generation), number)

    @step(places, WHOLE_AREA_MINUTES, trigger_rule=ANY_PATH)
    def finish_derived(work: Work, generation: int) -> int:
        steps.finish_derived(work.draft(Derivation, generation))
        return generation

    @step(places)
    def publish(work: Work, generation: int) -> None:
        steps.publish(work.draft(Derivation, generation), work.dataset)

    def load(partitions: Any, **options: Any) -> Any:
        finished = finish_tables.override(**options)(partitions["generation"])
        load_partition.partial(generation=partitions["generation"]).expand(number=partitions) >> finished
        return reconcile(finished)

    discovered = discover()
    planned = preflight(discovered)
    discovered >> fetch_osm() >> wait_for_turn() >> planned
    up_to_date, delta, snapshot = (taken.override(task_id=mode)(planned) for mode in (UP_TO_DATE, "delta", "snapshot"))
    choose_mode(planned) >> [up_to_date, delta, snapshot]
    # It finishes with nothing to load too, when an earlier run left every checkpoint.
    reconciled = load(list_partitions([delta, snapshot]), trigger_rule=ANY_PATH)
    units = plan_derived(reconciled["generation"])
    task_group(group_id="fallback")(load)(reconciled) >> units
    finished = finish_derived(units["generation"])
    derive.partial(generation=units["generation"]).expand(number=units) >> finished
    end_after([publish(finished), up_to_date], places)
