"""All that Waypost needs of Airflow's private API and tables. `test_airflow_internals.py` guards it.

Each function imports what it needs, so that `waypost status` can read the tables without loading Airflow.
"""

import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import Any

from psycopg import sql

from waypost import clock
from waypost.config import Config
from waypost.errors import RefusedError
from waypost.lifecycle import datasets, publishing, runs
from waypost.store.database import Connection

Query = Callable[[str], Sequence[Any]]

# The shortcuts of `waypost run` apply only to the release that they were tested with. Any other runs a little slower.
TESTED_RELEASE = "3.4.1"
_ONLY_DAG = "_AIRFLOW_PARSING_CONTEXT_DAG_ID"
_IN_AIRFLOW = {"succeeded": "success", **dict.fromkeys(("failed", "held", "approved", "rejected"), "failed")}
_UNFINISHED = "state IN ('queued', 'running')"
# Marking a run that has a teardown only ends its tasks. Airflow finds the last one skipped, and calls that success.
# Earlier tries are rows too, outside the working set.
_WAS_CUT_SHORT = """state = 'success' AND (
    SELECT bool_or(task_id = 'announce' AND state = 'skipped')
        AND bool_or(task_id = 'announce' AND try_number = 0 OR task_id <> 'clean_up' AND state = 'failed')
    FROM task_instance WHERE working_set AND (dag_id, run_id) = (dag_run.dag_id, dag_run.run_id)
)"""


def query_airflow(statement: str) -> Sequence[Any]:
    from airflow.utils.session import create_session

    with create_session(scoped=False) as session:
        return session.connection().execution_options(no_parameters=True).exec_driver_sql(statement).all()


def copy_states(connection: Connection, config: Config, query: Query = query_airflow, is_alone: bool = False) -> None:
    """Bring in what only Airflow saw: a pause, a run that someone marked, a task that was killed.

    `is_alone` says that no `waypost run` is at work, so that one which seems to be was killed.
    """
    by_dag = {dataset.dag_id: dataset for dataset in datasets.with_dags(config)}
    activity = f"SELECT max(state) FROM dag_run WHERE dag_run.dag_id = dag.dag_id AND {_UNFINISHED}"
    latest = "SELECT max(id) FROM dag_run WHERE dag_run.dag_id = dag.dag_id AND state IN ('success', 'failed')"
    columns = f"dag_id, ({latest}), is_paused, next_dagrun_create_after, ({activity})"
    dags = query(f"SELECT {columns} FROM dag WHERE dag_id IN ({_listed(by_dag)})")
    runs.note_dags(connection, {found: runs.Dag(*state) for found, _, *state in dags})
    known = {found for found, *_ in dags}
    open_runs = {(run.dag_id, str(run.run_id)): run for run in runs.running(connection) if run.dag_id in known}
    wanted = [f"id IN ({_listed(last_id or 0 for _, last_id, *_ in dags) or 0})"]
    wanted += [f"(dag_id, run_id) = ({_listed(pair)})" for pair in open_runs]
    columns = f"dag_id, run_id, clear_number, state, end_date, triggered_by, {_WAS_CUT_SHORT}"
    seen = query(f"SELECT {columns} FROM dag_run WHERE {' OR '.join(wanted)}")
    noted = runs.named(connection, [runs.Key(found, run_id) for found, run_id, *_ in seen])
    for found, run_id, attempt, state, ended_at, by, was_cut_short in seen:
        key, run = runs.Key(found, run_id, attempt), noted.get((found, run_id))
        open_runs.pop((found, run_id), None)
        has_said_so = run and (run.branch == runs.REPLAY or (run.attempt, run.state) == (attempt, "succeeded"))
        if was_cut_short and not (by_dag[found].unconfigured_because or has_said_so):
            state = "failed"
        # To Airflow a held run is a failed one.
        if (
            run
            and run.attempt == attempt
            and _IN_AIRFLOW.get(run.state) == state
            and not (attempt and run.error == runs.UNEXPLAINED)
        ):
            continue
        if state == "success":
            runs.end(connection, key, "succeeded", at=ended_at)
        elif state == "failed":
            runs.end_unexplained(connection, key, _why_failed(query, key), ended_at)
        elif is_alone and by == "TEST" and not attempt:
            runs.end(connection, key, "failed", "was interrupted.")
    for (found, run_id), run in open_runs.items():
        runs.end(connection, runs.Key(found, run_id, run.attempt), "failed", "was deleted while it ran.")


def _why_failed(query: Query, key: runs.Key) -> str:
    """Clearing a run queues it again, so a task that had ended by then was not cleared with it."""
    which = f"(dag_id, run_id) = ({_listed([key.dag_id, key.run_id])})"
    is_old = f"end_date < (SELECT queued_at FROM dag_run WHERE {which})"
    unwell = f"working_set AND {which} AND state IN ('failed', 'upstream_failed')"
    tasks = query(
        f"SELECT task_id, state, {is_old} FROM task_instance WHERE {unwell} ORDER BY state, end_date, task_id"
    )
    if not (key.attempt and tasks) or any(state == "failed" and not was_before for _, state, was_before in tasks):
        return "failed, and recorded no cause. See its log: a task may have been killed, or marked as failed."
    task, state, _ = tasks[0]
    if state == "failed":
        return f"did not finish. Only a part of it was cleared: clear {task} too, with its downstream tasks."
    return "did not finish. The tasks after the cleared one were not cleared with it: clear it again, with Downstream."


def emit_events(connection: Connection, config: Config) -> None:
    """Emit the asset events of approvals and rollbacks, which no task takes part in."""
    from airflow.assets.manager import asset_manager
    from airflow.models.asset import AssetModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    for name, due in publishing.due_events(connection).items():
        if (dataset := config.datasets.get(name)) and any(event["cause"] != "run" for event in due):
            with create_session(scoped=False) as session:
                for asset in session.scalars(
                    select(AssetModel).where(AssetModel.uri.in_(dataset.airflow_assets.values()))
                ).all():
                    asset_manager.register_asset_change(asset=asset, extra=due[-1], session=session)
            publishing.forget_events(connection, dataset.name, due[-1]["event"])


class AirflowScheduler:
    """It writes to Airflow's database, so a run is queued even while the API server and scheduler are down."""

    def is_busy(self, dag_id: str) -> bool:
        return bool(query_airflow(f"SELECT id FROM dag_run WHERE dag_id = {_listed([dag_id])} AND {_UNFINISHED}"))

    def past_tries(self, dag_id: str, window: int) -> tuple[int, float]:
        of_window = f"dag_id = {_listed([dag_id])} AND run_id LIKE 'window__{window:d}.%'"
        ((tries, ended),) = query_airflow(f"SELECT count(*), max(end_date) FROM dag_run WHERE {of_window}")
        return tries, (clock.now() - ended).total_seconds() if ended else 0

    def trigger(self, dag_id: str, window: int, attempt: int, conf: dict[str, bool]) -> None:
        from airflow.api.common.trigger_dag import trigger_dag
        from airflow.exceptions import DagRunAlreadyExists
        from airflow.utils.types import DagRunTriggeredByType

        with suppress(DagRunAlreadyExists):
            run_id = f"window__{window}.{attempt}"
            trigger_dag(dag_id, run_id=run_id, conf=conf, triggered_by=DagRunTriggeredByType.ASSET)


def is_running(instance: Any, run_id: str) -> bool:
    """Whether another run of a task's DAG is at work. One that Airflow does not know is not."""
    from airflow.sdk.api.client import ServerResponseError
    from airflow.sdk.exceptions import AirflowRuntimeError

    try:
        return bool(instance.get_dagrun_state(instance.dag_id, run_id) == "running")
    except (AirflowRuntimeError, ServerResponseError) as error:
        if "not_found" not in str(getattr(error, "detail", "")) + str(error):
            raise
        return False


def team_of(dag: str) -> str | None:
    from airflow.models.dag import DagModel

    return DagModel.get_team_name(dag)


def reach_stored_connections() -> None:
    """Outside a task, this lets a lookup reach the metadata database."""
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"


def migrate(may_change: bool) -> None:
    """An empty database is set up. One that holds another release's tables may be another Airflow's."""
    from airflow import settings
    from airflow.utils.db import check_migrations, upgradedb
    from sqlalchemy import inspect

    engine = settings.get_engine()  # type: ignore[no-untyped-call]
    # Machines that start together take turns. On Airflow's own lock, they would give up after two seconds.
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as turn:
        if turn.dialect.name == "postgresql":
            while not turn.exec_driver_sql("SELECT pg_try_advisory_lock(hashtext('waypost:airflow'))").scalar():
                time.sleep(0.2)
        if may_change or not inspect(turn).has_table("alembic_version"):
            upgradedb()
            return
        try:
            check_migrations(1)  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise RefusedError(
                "The metadata database is at another version than this Airflow and its auth manager. If nothing else"
                " depends on that, back it up and run `waypost airflow db migrate`."
            ) from None


def execution_api_url() -> str:
    from airflow.executors.base_executor import get_execution_api_server_url

    return get_execution_api_server_url()


def has_scheduler() -> bool:
    from airflow.jobs.job import most_recent_job

    job = most_recent_job("SchedulerJob")
    return bool(job and job.is_alive())


def trigger_run(dag: str, conf: dict[str, Any], logical_date: datetime | None) -> str:
    from airflow.api.common.trigger_dag import trigger_dag
    from airflow.exceptions import DagRunAlreadyExists
    from airflow.utils.types import DagRunTriggeredByType

    is_paused = dict(query_airflow("SELECT dag_id, is_paused FROM dag WHERE NOT is_stale"))
    if dag not in is_paused:
        raise RefusedError(f"There is no DAG {dag}. The DAGs are: {', '.join(sorted(is_paused))}.")
    if is_paused[dag]:
        raise RefusedError(f"{dag} is paused, so a run would only wait. Unpause it in Airflow.")
    try:
        run = trigger_dag(dag, conf=conf, logical_date=logical_date, triggered_by=DagRunTriggeredByType.CLI)
    except (DagRunAlreadyExists, ValueError) as error:
        raise RefusedError(f"Airflow refuses the run: {error}") from None
    return str(run and run.run_id)


def progress_of(dag: str, run_id: str) -> tuple[str, Sequence[Any]]:
    """A run's state, and the id, task, state and seconds of each try that has ended. A deleted run has failed."""
    which = f"(dag_id, run_id) = ({_listed([dag, run_id])})"
    ((state,),) = query_airflow(f"SELECT coalesce(max(state), 'failed') FROM dag_run WHERE {which}")
    ended = f"{which} AND state IN ('success', 'failed') ORDER BY end_date"
    return state, query_airflow(f"SELECT id, task_id, state, duration FROM task_instance WHERE {ended}")


def unfinished_runs(dag: str) -> Sequence[Any]:
    """The id, state, type and start of each, those that have begun first."""
    columns = "run_id, state, run_type, coalesce(start_date, queued_at, run_after)"
    return query_airflow(
        f"SELECT {columns} FROM dag_run WHERE dag_id = {_listed([dag])} AND {_UNFINISHED} ORDER BY state DESC, id"
    )


def tasks_of(dag: str, run_ids: Collection[str]) -> Sequence[Any]:
    """The run, task, map index, state and try of each, in the order that they began."""
    which = f"working_set AND dag_id = {_listed([dag])} AND run_id IN ({_listed(run_ids) or 'NULL'})"
    return query_airflow(
        f"SELECT run_id, task_id, region_index, state, try_number FROM task_instance WHERE {which} ORDER BY start_date"
    )


def fail_test_runs(only: tuple[str, datetime] | None = None) -> None:
    """Fail the runs of `dag.test` that are still running: all, or one by its DAG and its `run_after`."""
    from airflow.models.dagrun import DagRun
    from airflow.utils.session import create_session
    from airflow.utils.state import DagRunState, State, TaskInstanceState
    from airflow.utils.types import DagRunTriggeredByType
    from sqlalchemy import select

    abandoned = select(DagRun).where(
        DagRun.triggered_by == DagRunTriggeredByType.TEST, DagRun.state == DagRunState.RUNNING, DagRun.clear_number == 0
    )
    if only:
        abandoned = abandoned.where(DagRun.dag_id == only[0], DagRun.run_after == only[1])
    with create_session() as session:
        for run in session.scalars(abandoned).all():
            for instance in run.get_task_instances(session=session):
                if instance.state in State.unfinished and instance.state is not None:
                    instance.set_state(TaskInstanceState.FAILED, session=session)
            run.set_state(DagRunState.FAILED)


def prune_runs(dag_ids: Collection[str], since: datetime, until: datetime) -> None:
    """Delete old runs with their tasks and events. `airflow db clean` cannot spare what is older than `since`."""
    from airflow.models.asset import AssetEvent
    from airflow.models.dagrun import DagRun
    from airflow.models.log import Log
    from airflow.utils.session import create_session
    from sqlalchemy import delete, func, select

    with create_session(scoped=False) as session:
        # The scheduler finds a DAG's next date from its last scheduled run.
        last = session.scalars(select(func.max(DagRun.id)).group_by(DagRun.dag_id, DagRun.run_type)).all()
        for statement in (
            delete(DagRun).where(
                DagRun.dag_id.in_(dag_ids), DagRun.end_date.between(since, until), DagRun.id.not_in(last)
            ),
            delete(Log).where(Log.dag_id.in_(dag_ids), Log.dttm.between(since, until)),
            delete(AssetEvent).where(AssetEvent.source_dag_id.in_(dag_ids), AssetEvent.timestamp.between(since, until)),
        ):
            session.execute(statement.execution_options(synchronize_session=False))


@contextmanager
def parsing_only(dag_id: str) -> Iterator[None]:
    """Within the block, a DAG file is told that only this DAG is wanted, as it is for a task."""
    # Airflow's own context manager leaves the variable set.
    os.environ[_ONLY_DAG] = dag_id
    try:
        yield
    finally:
        del os.environ[_ONLY_DAG]


def parse_dags() -> tuple[dict[str, Any], dict[str, str]]:
    """The DAGs, ready for a quick `dag.test`, and the import errors."""
    from airflow.dag_processing.dagbag import DagBag

    take_shortcuts()
    bag = DagBag()
    return bag.dags, bag.import_errors


@cache
def take_shortcuts() -> None:
    import airflow

    if airflow.__version__ == TESTED_RELEASE:
        _skip_old_execution_apis()
        _propagate_states_at_once()


def _skip_old_execution_apis() -> None:
    """Airflow builds routes for every past version of its task API, for seconds. Our tasks speak the newest."""
    from airflow.api_fastapi.execution_api import versions
    from airflow.api_fastapi.execution_api.routes import dag_runs
    from cadwyn import HeadVersion, Version, VersionBundle

    # The one route that exists only in old versions.
    dag_runs.router.routes[:] = [
        route for route in dag_runs.router.routes if getattr(route, "name", "") != "get_previous_dagrun_compat"
    ]
    full = versions.bundle
    versions.bundle = VersionBundle(
        HeadVersion(), Version(full.versions[0].value), api_version_var=full.api_version_var
    )


def _propagate_states_at_once() -> None:
    """`dag.test` passes a failure or a skip one task downstream, then sleeps a second before the next."""
    from airflow.models.dagrun import DagRun

    update_once = DagRun.update_state

    def update_until_settled(run: DagRun, *, session: Any) -> Any:
        for _ in run.get_dag().tasks:
            runnable, callback = update_once(run, session=session)
            if runnable or run.state != "running":
                break
            session.commit()
            session.expire_all()
        return runnable, callback

    DagRun.update_state = update_until_settled  # type: ignore[method-assign, assignment]


def _listed(values: Any) -> str:
    return ", ".join(sql.Literal(value).as_string() for value in values)
