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
| `up_to_date` | A rollback, a rejection or a pin stands | nothing |

**If `publish` holds the result**, its log has the figures. `waypost approve stops` publishes it,
`waypost reject stops` turns it down, and a later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Any task is safe to run again. A `fetch_` task also checks what it downloads, so clear it once the source is
repaired. If a newer run has published meanwhile, this one refuses to: trigger a new run.

**A backfill**, or a run with an earlier logical date, replays the latest source versions of the end of that day into
`waypost.statistics`. It downloads nothing and publishes nothing.
"""

from typing import Any

from airflow.sdk import Param, task
from airflow.sdk.exceptions import AirflowSkipException

from waypost.kinds import config_file
from waypost.lifecycle import runs
from waypost.lifecycle.planning import Idle
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.tasks import ANY_PATH, Work, step, time_to_fetch, up_to_date
from waypost.stops.dataset import Stops

PARAMS = {
    "force_full_refresh": Param(False, type="boolean", description="Rewrite all 24 tables from the cached artifacts."),
    "force_download": Param(
        False, type="boolean", description="Download every source, whatever its server says has changed."
    ),
    "allow_shrink": Param(False, type="boolean", description="Publish the result even if the check would hold it."),
}
SOURCES = ("atlas", "gtfs", "osm", "border")
RUN_TYPES = ("complete", "atlas_cached", "atlas_cached_bootstrap")


@step(kind=task.branch)
def start(work: Work) -> list[str]:
    if work.past_day:
        work.chose(runs.REPLAY, None, f"The statistics of {work.past_day} go into waypost.statistics.")
        return ["replay_past_day"]
    return [f"fetch_{role}" for role in SOURCES]


@step(minutes=60)
def replay_past_day(work: Work) -> None:
    from waypost.stops.recounting import replay

    has_replayed = replay(work.request(), work.dataset.config)
    runs.end(work.connection, work.key, "succeeded")
    if not has_replayed:
        raise AirflowSkipException(f"The sources had no versions yet on {work.past_day}.")


@step()
def fetch(work: Work, role: str) -> str:
    from waypost.registry.fetching import fetch_or_hold

    key = work.dataset.config.stops.asset_keys[role]
    with work.registry() as registry:
        return fetch_or_hold(registry, key, work.options["force_download"], may_be_stale=role != "osm")


@step(minutes=30, kind=task.branch)
def choose_run_type(work: Work) -> str:
    planned = work.plan()
    if isinstance(planned, Idle):
        plan = up_to_date(planned)
    else:
        plan = work.chose(*(planned.plan[key] for key in ("run_type", "reason", "explanation")))
        plan["generation"] = planned.id
    work.hand_on("plan", plan | {"run_type": plan["branch"]})
    return str(plan["branch"])


@step(minutes=60)
def prepare_static_tables(work: Work, plan: dict[str, Any]) -> int:
    from waypost.stops import steps

    return steps.prepare_static_tables(work.draft(plan.get("generation")))


@step(minutes=60, trigger_rule=ANY_PATH)
def match_stops(work: Work, generation: list[int | None]) -> int:
    from waypost.stops import steps

    return steps.match_stops(work.draft(generation))


@step(minutes=60)
def link_routes(work: Work, generation: int) -> int:
    from waypost.stops import steps

    return steps.link_routes(work.draft(generation))


@step(minutes=60)
def load_dynamic_tables(work: Work, generation: int) -> int:
    from waypost.stops import steps

    return steps.load_dynamic_tables(work.draft(generation))


@step(minutes=30)
def publish(work: Work, generation: int) -> None:
    work.build_and_publish(generation, is_waived=work.options["allow_shrink"])


@task(task_id=runs.UP_TO_DATE)
def rest() -> None:
    """Shows the branch in the graph."""


for stops in configured(config_file(), Stops):
    with dag_of(stops, __doc__, "stops", PARAMS):
        started, chosen = start(), choose_run_type()
        fetched = [
            fetch.override(task_id=f"fetch_{role}", execution_timeout=time_to_fetch(stops))(role) for role in SOURCES
        ]
        started >> replay_past_day()
        started >> fetched >> chosen
        prepared = [prepare_static_tables.override(task_id=run_type)(chosen["plan"]) for run_type in RUN_TYPES]
        published = publish(load_dynamic_tables(link_routes(match_stops(prepared))))
        end_after([published, chosen >> rest()], stops)
