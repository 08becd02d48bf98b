"""
### Stops refresh

Matches official Swiss platforms and lines to OpenStreetMap, and publishes the 24 tables of the schema `stops` in one
step. Until `publish` succeeds, readers see the previous data.

`choose_run_type` logs its reason, and keeps it in the XCom `plan`:

| Run type | When | Rewrites |
|---|---|---|
| `complete` | ATLAS, GTFS or the border changed, a platform expired, or the cache is damaged | 24 tables |
| `atlas_cached` | They are unchanged | the 17 dynamic tables |
| `atlas_cached_bootstrap` | They are unchanged, but a static table is missing or empty | 24 tables |

**After a failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Any task is safe to run again. A `fetch_` task also checks what it downloads, so clear it once the source is
repaired. If a newer run has published meanwhile, this one refuses to: trigger a new run.

**A backfill**, or a run with an earlier logical date, replays the source versions held at the end of that day into
`waypost.statistics`. It downloads nothing and publishes nothing.
"""

from typing import TYPE_CHECKING

from airflow.sdk import Param, TriggerRule, chain, dag, task

from waypost.orchestration.defaults import on_first_use, scheduled

if TYPE_CHECKING:
    from waypost.orchestration import stops_tasks as job
else:
    job = on_first_use("waypost.orchestration.stops_tasks")

SOURCES = ("atlas", "gtfs", "osm", "border")
RUN_TYPES = ("complete", "atlas_cached", "atlas_cached_bootstrap")


def flag(description: str) -> Param:
    return Param(False, type="boolean", description=description)


@dag(
    **scheduled("0 4 * * *", __doc__, "stops"),
    params={
        "force_full_refresh": flag("Rewrite all 24 tables from the cached artifacts."),
        "force_download": flag("Download every source, whatever its server says has changed."),
        "allow_shrink": flag("Accept a source that lost over a fifth of its rows."),
    },
)
def stops_refresh() -> None:
    @task.branch
    def start() -> list[str]:
        return [f"fetch_{role}" for role in SOURCES] if job.start() else ["replay_past_day"]

    @task
    def replay_past_day() -> None:
        job.replay()

    @task
    def fetch(role: str) -> str:
        return job.fetch(role)

    @task.branch
    def choose_run_type() -> str:
        return job.choose_run_type()

    @task(multiple_outputs=False)
    def prepare_static_tables() -> dict[str, int]:
        return job.planned().prepare_static_tables()

    @task(trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, multiple_outputs=False)
    def match_stops() -> dict[str, int]:
        return job.planned().match_stops()

    @task(multiple_outputs=False)
    def link_routes() -> dict[str, int]:
        return job.planned().link_routes()

    @task(multiple_outputs=False)
    def load_dynamic_tables() -> dict[str, int]:
        return job.planned().load_dynamic_tables()

    @task
    def publish() -> None:
        job.publish()

    @task
    def drop_old_generations() -> list[int]:
        return job.retire()

    @task
    def export_statistics() -> None:
        job.export_statistics()

    started = start()
    started >> replay_past_day()
    chain(
        started,
        [fetch.override(task_id=f"fetch_{role}")(role) for role in SOURCES],
        choose_run_type(),
        [prepare_static_tables.override(task_id=run_type)() for run_type in RUN_TYPES],
        match_stops(),
        link_routes(),
        load_dynamic_tables(),
        publish(),
        drop_old_generations(),
        export_statistics(),
    )


stops_refresh()
