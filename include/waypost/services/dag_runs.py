"""The inside of `waypost run`: a DAG run with no servers, or one that is left to a scheduler and followed."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from waypost import clock, datasets
from waypost.config import Config
from waypost.config.last_good import last_good
from waypost.errors import RefusedError, WaypostError
from waypost.lifecycle import checks, generations, retention
from waypost.orchestration import airflow_internals
from waypost.paths import Home, config_path
from waypost.services.commands import PRIVATE_AIRFLOW
from waypost.store.database import Connection

# Long enough for one that is being started again.
_SCHEDULER_SECONDS = 120


class Progress(logging.Handler):
    def __init__(self, output: IO[str], on_start: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self.output, self.on_start = output, on_start
        self.since = time.monotonic()

    def started(self, context: Any) -> None:
        self.on_start()
        self.since = time.monotonic()
        instance = context["ti"]
        self.output.write(instance.task_id + (f"[{instance.map_index}]\n" if instance.map_index >= 0 else "\n"))

    def emit(self, record: logging.LogRecord) -> None:
        self.output.write(f"    {record.getMessage()}\n")

    def succeeded(self, context: Any) -> None:
        self.output.write(f"    done in {time.monotonic() - self.since:.1f} s\n")

    def failed(self, context: Any) -> None:
        error = context.get("exception")
        kind = "" if isinstance(error, WaypostError) else f"{type(error).__name__}: "
        self.output.write(f"    FAILED: {kind}{error}\n")


def run_alone(progress: Progress, dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> bool:
    from airflow.sdk import ExceptionRetryPolicy, RetryAction

    dags, import_errors = airflow_internals.parse_dags()
    if dag_id not in dags:
        broken = "".join(f"\n{path}: {error}" for path, error in import_errors.items())
        raise RefusedError(f"There is no DAG {dag_id}. The DAGs are: {', '.join(sorted(dags))}.{broken}")
    end_abandoned_run()
    dag, run_after = dags[dag_id], clock.now()
    _own_run().write_text(json.dumps([dag_id, run_after.isoformat()]))
    logging.getLogger("waypost").addHandler(progress)
    for task in dag.tasks:
        # Someone is watching, so a failure shows at once. The DAG that Airflow stores keeps its retries.
        task.retry_policy = ExceptionRetryPolicy(rules=[], default=RetryAction.FAIL)
        task.on_execute_callback = [*task.on_execute_callback, progress.started]
        task.on_success_callback = [*task.on_success_callback, progress.succeeded]
        task.on_skipped_callback = [*task.on_skipped_callback, progress.succeeded]
        task.on_failure_callback = [*task.on_failure_callback, progress.failed]
    is_green = dag.test(run_after=run_after, logical_date=logical_date, run_conf=conf).state == "success"
    if is_green and dag_id == "housekeeping":
        with _connect() as connection:
            prune_airflow(connection, last_good(config_path())[0])
    return bool(is_green)


def run_by_scheduler(output: IO[str], dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> bool:
    run_id = airflow_internals.trigger_run(dag_id, conf, logical_date)
    output.write(f"Triggered {run_id} on the scheduler.\n")
    reported: set[object] = set()
    alive_at = time.monotonic()
    while True:
        state, tries = airflow_internals.progress_of(dag_id, run_id)
        for _, task, outcome, seconds in (one for one in tries if one[0] not in reported):
            output.write(f"{task}\n    {f'done in {seconds or 0:.1f} s' if outcome == 'success' else 'failed'}\n")
        reported = {one[0] for one in tries}
        if state == "failed":
            output.write(f"    FAILED: {_cause(dag_id, run_id)}\n")
        if state in ("success", "failed"):
            return state == "success"
        alive_at = time.monotonic() if airflow_internals.has_scheduler() else alive_at
        if time.monotonic() - alive_at > _SCHEDULER_SECONDS:
            raise RefusedError("The scheduler has stopped. The run goes on when it is back.")
        time.sleep(0.3)


def end_abandoned_run() -> None:
    """What a killed `waypost run` left running would hold its DAG's one active run. Others' test runs go on."""
    if os.environ.get(PRIVATE_AIRFLOW):
        airflow_internals.fail_test_runs()
        return
    with suppress(FileNotFoundError, ValueError):
        dag_id, run_after = json.loads(_own_run().read_text())
        airflow_internals.fail_test_runs((dag_id, datetime.fromisoformat(run_after)))


def prune_airflow(connection: Connection, config: Config) -> None:
    """Tasks cannot reach Airflow's database, so this is not one."""
    dag_ids = {dataset.dag_id for dataset in datasets.with_dags(config)}
    dag_ids |= {dag_id for (dag_id,) in connection.execute("SELECT dag_id FROM waypost.dags")}
    airflow_internals.prune_runs(dag_ids, *retention.prunable(connection, config, config.housekeeping.run_days))


def _own_run() -> Path:
    return Home.from_environment().airflow / "own-run.json"


def _connect() -> Connection:
    from waypost.orchestration.connections import waypost_database

    airflow_internals.reach_stored_connections()
    return waypost_database().connect()


def _cause(dag_id: str, run_id: str) -> str:
    with _connect() as connection:
        query = "SELECT state, error FROM waypost.runs WHERE (dag_id, run_id) = (%s, %s)"
        state, error = connection.execute(query, (dag_id, run_id)).fetchone() or (None, None)
        names = {dataset.dag_id: dataset.name for dataset in datasets.with_dags(last_good(config_path())[0])}
        if state == "held" and (held := generations.held(connection, names[dag_id])):
            return f"{names[dag_id]} is held. {' '.join(checks.errors_of(connection, held.id))}"
    return (error or "").partition(". ")[2] or "See the run's logs in Airflow."
