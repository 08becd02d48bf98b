"""
### Places refresh

Follows Overture's Places releases for the configured area and publishes `places.current`. Until `publish` succeeds,
readers see the previous release. `places.releases` has each release's contract.

`preflight` logs its reason. A `delta` starts from what is published. When it cannot, the run takes a `snapshot`
instead. If the cause shows only midway, the group `fallback` does that within the same run.

`derive` updates OSM links, search documents and embeddings where their inputs changed, a run of map tiles to a task.
A new OSM version alone makes a `delta` that loads nothing.

**If `publish` holds the result**, its log has the figures. `waypost approve places` publishes it, and a later good
result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Finished partitions are not loaded again, by this run or by the next one for the same release.

**A backfill** applies the newest release on or before each date. Its runs take turns, and never go backwards.

**After `waypost rollback places`**, runs leave the rolled-back release alone unless `release` names it.
"""

from typing import TYPE_CHECKING

from waypost.lifecycle.dataset import Dataset
from waypost.orchestration.dags import ANY_PATH, end_after
from waypost.orchestration.tasks import Work, fetch_minutes, on_first_use, step
from waypost.overture.dag import WHOLE_AREA_MINUTES, listed, loading_tasks
from waypost.places.derivation import Derivation

if TYPE_CHECKING:
    from waypost.places import planning, steps
    from waypost.registry import fetching
else:
    fetching = on_first_use("waypost.registry.fetching")
    planning, steps = on_first_use("waypost.places.planning"), on_first_use("waypost.places.steps")


def graph(places: Dataset) -> None:
    @step(places, fetch_minutes(places))
    def fetch_osm(work: Work) -> list[str]:
        with work.registry() as registry:
            return [fetching.fetch_or_hold(registry, key) for key in work.dataset.input_assets]

    @step(places, minutes=120, trigger_rule=ANY_PATH)
    def plan_derived(work: Work, generation: int) -> list[int]:
        draft = work.draft(Derivation, generation)
        return listed(work, draft, steps.plan_derived(draft))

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

    loading = loading_tasks(places, Derivation, lambda *given: planning.PlacesPlanner(*given), steps)
    loading.discovered >> fetch_osm() >> loading.turn
    units = plan_derived(loading.reconciled["generation"])
    loading.fallback >> units
    finished = finish_derived(units["generation"])
    derive.partial(generation=units["generation"]).expand(number=units) >> finished
    end_after([publish(finished), loading.up_to_date], places)
