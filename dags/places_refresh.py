"""
### Places refresh

Follows Overture's Places releases for the configured area and publishes `places.current`. Until `publish` succeeds,
readers see the previous release. `places.releases` has each release's contract.

`choose_mode` logs its reason. A `delta` writes only what changed. When it cannot, or a reload is quicker, the run takes
a `snapshot` instead. If the cause shows only midway, the group `fallback` does that within the same run.

`derive` updates OSM links, search documents and embeddings where their inputs changed, a run of map tiles to a task.
A new OSM version alone makes a `delta` that loads nothing.

**After a failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Finished partitions are not loaded again, by this run or by the next one for the same release.

**A backfill** applies the newest release on or before each date. Its runs take turns, and never go backwards.

**After `waypost rollback places`**, runs leave the rolled-back release alone unless `release` names it.
"""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Param, TriggerRule, dag, task, task_group

from waypost.orchestration.defaults import on_first_use, scheduled

if TYPE_CHECKING:
    from waypost.orchestration import places_tasks as job
else:
    job = on_first_use("waypost.orchestration.places_tasks")

ANY_PATH = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS
Receipt = dict[str, Any]


@dag(
    **scheduled("0 5 * * *", __doc__, "places"),
    params={
        "release": Param(None, type=["null", "string"], description="Such as 2026-11-18.0. Empty for the newest."),
        "force_snapshot": Param(False, type="boolean", description="Reload everything, even if nothing changed."),
        "rebuild_derived": Param(False, type="boolean", description="Compute links and search from nothing."),
    },
)
def places_refresh() -> None:
    @task(multiple_outputs=False)
    def discover() -> Receipt:
        return job.discover()

    @task
    def fetch_osm() -> str | None:
        return job.fetch_osm()

    @task.sensor(mode="reschedule", poke_interval=5, timeout=48 * 3600)
    def wait_for_turn() -> bool:
        return job.has_turn()

    @task(multiple_outputs=False)
    def preflight(discovered: Any) -> Receipt:
        return job.plan(discovered)

    @task.branch
    def choose_mode(planned: Any) -> str:
        return job.choose_mode(planned)

    @task
    def taken() -> None:
        """Shows the branch in the graph."""

    @task(trigger_rule=ANY_PATH)
    def list_partitions() -> list[int]:
        return job.planned().pending_partitions()

    @task(multiple_outputs=False)
    def load_partition(number: int) -> Receipt:
        return job.planned().load_partition(number)

    # Runs with nothing to load too, when an earlier run left every checkpoint.
    @task(trigger_rule=ANY_PATH)
    def finish_tables() -> None:
        job.planned().finish_tables()

    @task
    def reconcile() -> list[int]:
        return job.planned().reconcile()

    @task(trigger_rule=ANY_PATH)
    def plan_derived() -> list[int]:
        return job.planned().plan_derived()

    @task(multiple_outputs=False)
    def derive(number: int) -> Receipt:
        return job.planned().derive(number)

    @task(trigger_rule=ANY_PATH, multiple_outputs=False)
    def finish_derived() -> Receipt:
        return job.planned().finish_derived()

    @task
    def publish() -> None:
        job.publish()

    @task(trigger_rule=ANY_PATH, multiple_outputs=False)
    def apply_retention() -> Receipt:
        return job.apply_retention()

    @task
    def export_statistics() -> None:
        job.export_statistics()

    @task
    def clean_up() -> None:
        job.clean_up()

    @task_group
    def fallback(partitions: Any) -> Any:
        return load_partition.expand(number=partitions) >> finish_tables() >> reconcile()

    discovered = discover()
    planned = preflight(discovered)
    discovered >> fetch_osm() >> wait_for_turn() >> planned
    up_to_date, delta, snapshot = (taken.override(task_id=mode)() for mode in ("up_to_date", "delta", "snapshot"))
    choose_mode(planned) >> [up_to_date, delta, snapshot]
    partitions = list_partitions()
    [delta, snapshot] >> partitions
    reconciled = reconcile()
    [partitions, load_partition.expand(number=partitions)] >> finish_tables() >> reconciled
    units, published = plan_derived(), publish()
    [reconciled, fallback(reconciled)] >> units
    [units, derive.expand(number=units)] >> finish_derived() >> published
    # As a teardown it runs after a failure too, without turning the run green.
    [published, up_to_date] >> apply_retention() >> export_statistics() >> clean_up().as_teardown()


places_refresh()
