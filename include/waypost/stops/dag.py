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
| `up_to_date` | A rollback or a pin stands | nothing |

**If `publish` holds the result**, its log has the figures. `waypost approve stops` publishes it, and a later good
result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Any task is safe to run again. A `fetch_` task also checks what it downloads, so clear it once the source is
repaired. If a newer run has published meanwhile, this one refuses to: trigger a new run.

**A backfill**, or a run with an earlier logical date, replays the latest source versions of the end of that day into
`waypost.statistics`. It downloads nothing and publishes nothing.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

from airflow.sdk import task
from airflow.sdk.exceptions import AirflowSkipException

from waypost import clock
from waypost.lifecycle import runs
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.planning import Idle
from waypost.orchestration.dags import ANY_PATH, end_after
from waypost.orchestration.tasks import UP_TO_DATE, Work, fetch_minutes, on_first_use, step
from waypost.stops.record import Record, RunType, StopsOptions

if TYPE_CHECKING:
    from waypost.registry import fetching
    from waypost.stops import planning, statistics, steps
else:
    fetching = on_first_use("waypost.registry.fetching")
    planning, statistics, steps = (
        on_first_use(f"waypost.stops.{name}") for name in ("planning", "statistics", "steps")
    )


def graph(stops: Dataset) -> None:
    roles = list(stops.config.stops.asset_keys)

    @step(stops, kind=task.branch)
    def start(work: Work) -> list[str]:
        if day := work.past_day():
            work.chose(runs.REPLAY, None, f"The statistics of {day} go into waypost.statistics.")
        return ["replay_past_day"] if day else [f"fetch_{role}" for role in roles]

    @step(stops, minutes=60)
    def replay_past_day(work: Work) -> None:
        day = work.past_day() or clock.today()
        has_replayed = statistics.replay(work.connection, work.home, work.dataset.config, work.key.run_id, day)
        runs.end(work.connection, work.key, "succeeded")
        if not has_replayed:
            raise AirflowSkipException(f"The sources had no versions yet on {day}.")

    @step(stops, fetch_minutes(stops))
    def fetch(work: Work, role: str) -> str:
        key, force = work.dataset.config.stops.asset_keys[role], work.options(StopsOptions).force_download
        with work.registry() as registry:
            return fetching.fetch_or_hold(registry, key, force, may_be_stale=role != "osm")

    @step(stops, minutes=30, kind=task.branch)
    def choose_run_type(work: Work) -> str:
        options = work.options(StopsOptions)
        if os.environ.get("PIPELINE_FORCE_FULL_REFRESH", "").strip().lower() in ("1", "true", "yes"):
            options = options.model_copy(update={"force_full_refresh": True})
        planned = planning.plan(
            work.connection, work.home, work.dataset.config, options, work.key.run_id, clock.today()
        )
        if isinstance(planned, Idle):
            plan = work.rests(planned)
        else:
            record = Record.of(planned)
            plan = work.chose(record.run_type, record.reason, record.explanation) | {"generation": planned.id}
        work.hand_on("plan", plan | {"run_type": plan["branch"]})
        return str(plan["branch"])

    def stage(task_id: str, work_on: Callable[[Draft], None], **options: Any) -> Any:
        @step(stops, minutes=60, task_id=task_id, **options)
        def staged(work: Work, generation: Any) -> int:
            draft = work.draft(Draft, generation.get("generation") if isinstance(generation, dict) else generation)
            work_on(draft)
            return draft.id

        return staged

    @step(stops, minutes=30)
    def publish(work: Work, generation: int) -> None:
        steps.publish(work.draft(Draft, generation), work.dataset, work.options(StopsOptions).allow_shrink)

    @task(task_id=UP_TO_DATE)
    def up_to_date() -> None:
        """Shows the branch in the graph."""

    started, chosen = start(), choose_run_type()
    started >> replay_past_day()
    started >> [fetch.override(task_id=f"fetch_{role}")(role) for role in roles] >> chosen
    prepared = [
        stage(name, lambda draft: steps.prepare_static_tables(draft))(chosen["plan"]) for name in get_args(RunType)
    ]
    matched = stage("match_stops", lambda draft: steps.match_stops(draft), trigger_rule=ANY_PATH)(prepared)
    linked = stage("link_routes", lambda draft: steps.link_routes(draft))(matched)
    loaded = stage("load_dynamic_tables", lambda draft: steps.load_dynamic_tables(draft))(linked)
    end_after([publish(loaded), chosen >> up_to_date()], stops)
