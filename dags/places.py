"""
### Places refresh

Follows Overture's Places releases for the configured area and publishes `places.current`. Until `publish` succeeds,
readers see the previous release. `places.releases` has each release's contract.

`preflight` logs its reason. A `delta` starts from what is published. When it cannot, the run takes a `snapshot`
instead. If the cause shows only midway, the group `fallback` does that within the same run.

`derive` updates OSM links, search documents and embeddings where their inputs changed, a run of map tiles to a task.
A new OSM version alone makes a `delta` that loads nothing.

**If `publish` holds the result**, its log has the figures. `waypost approve places` publishes it,
`waypost reject places` turns it down, and a later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Finished partitions are not loaded again, by this run or by the next one for the same release.

**A backfill** applies the newest release on or before each date. Its runs take turns, and never go backwards.

**After `waypost rollback places`**, runs leave the rolled-back release alone unless `release` names it.
"""

from airflow.sdk import Param, TaskGroup

from waypost.kinds import config_file
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.tasks import ANY_PATH, Work, step, time_to_fetch
from waypost.overture import tasks
from waypost.places.dataset import Places

PARAMS = {
    "release": tasks.RELEASE,
    "force_snapshot": tasks.FORCE_SNAPSHOT,
    "rebuild_derived": Param(False, type="boolean", description="Compute links and search from nothing."),
}


@step()
def fetch_osm(work: Work) -> list[str]:
    from waypost.registry.fetching import fetch_or_hold

    with work.registry() as registry:
        return [fetch_or_hold(registry, key) for key in work.dataset.input_assets]


@step(minutes=120, trigger_rule=ANY_PATH)
def plan_derived(work: Work, generation: int) -> list[int]:
    """The runs of tiles that are still to do."""
    from waypost.places import steps

    work.hand_on("generation", generation)
    return steps.plan_derived(work.draft(generation))


# Its tasks share the queue of all texts to embed.
@step(minutes=720)
def derive(work: Work, generation: int, number: int) -> None:
    from waypost.places import steps

    steps.derive(work.draft(generation), number)


@step(tasks.WHOLE_AREA_MINUTES, trigger_rule=ANY_PATH)
def finish_derived(work: Work, generation: int) -> int:
    from waypost.places import steps

    steps.finish_derived(work.draft(generation))
    return generation


for places in configured(config_file(), Places):
    with dag_of(places, __doc__, "places", PARAMS):
        discovered = tasks.discover()
        planned = tasks.preflight(discovered)
        discovered >> fetch_osm.override(execution_timeout=time_to_fetch(places))() >> tasks.wait_for_turn() >> planned
        up_to_date, delta, snapshot = (tasks.taken.override(task_id=mode)(planned) for mode in tasks.MODES)
        tasks.choose_mode(planned) >> [up_to_date, delta, snapshot]

        # It finishes with nothing to load too, when an earlier run left every checkpoint.
        reconciled = tasks.load(tasks.list_partitions([delta, snapshot]), trigger_rule=ANY_PATH)
        with TaskGroup("fallback"):
            reloaded = tasks.load(reconciled)

        units = reloaded >> plan_derived(reconciled["generation"])
        finished = finish_derived(units["generation"])
        derive.partial(generation=units["generation"]).expand(number=units) >> finished
        end_after([tasks.publish(finished), up_to_date], places)
