"""The inside of `waypost run`: a DAG run with no servers, or one that is left to a scheduler and followed."""

import gc
import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Any

from waypost import clock, kinds
from waypost.config import Config
from waypost.deploy.commands import PRIVATE_AIRFLOW
from waypost.errors import HeldError, RefusedError, WaypostError
from waypost.lifecycle import datasets, retention, runs
from waypost.lifecycle.dataset import Dataset
from waypost.orchestration import airflow_internals
from waypost.paths import Home
from waypost.registry.context import registry_on
from waypost.store.database import Connection

# Long enough for one that is being started again.
_SCHEDULER_SECONDS = 120


Say = Callable[[str], object]


@dataclass(frozen=True)
class RunRequest:
    dag_id: str
    conf: dict[str, Any]
    logical_date: datetime | None = None


class Ending(Enum):
    SUCCEEDED = auto()
    HELD = auto()
    FAILED = auto()

    def __bool__(self) -> bool:
        return self is Ending.SUCCEEDED


class Progress(logging.Handler):
    def __init__(self, say: Say) -> None:
        super().__init__()
        self.say, self.since, self.ending = say, time.monotonic(), Ending.FAILED

    def started(self, context: Any) -> None:
        resume_collection()
        self.since, instance = time.monotonic(), context["ti"]
        self.say(f"{instance.task_id}[{instance.map_index}]" if instance.map_index >= 0 else instance.task_id)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(f"    {record.getMessage()}")

    def succeeded(self, context: Any) -> None:
        self.say(f"    done in {time.monotonic() - self.since:.1f} s")

    def failed(self, context: Any) -> None:
        error = context.get("exception")
        kind = "" if isinstance(error, WaypostError) else f"{type(error).__name__}: "
        self.ending = Ending.HELD if isinstance(error, HeldError) else self.ending
        self.say(f"    {'HELD' if isinstance(error, HeldError) else 'FAILED'}: {kind}{error}")

    @contextmanager
    def shown(self) -> Iterator[None]:
        logging.getLogger("waypost").addHandler(self)
        try:
            yield
        finally:
            logging.getLogger("waypost").removeHandler(self)


def run(request: RunRequest, say: Say, has_turn: bool) -> Ending:
    """A scheduler would adopt a serverless run's tasks, so one at work gets the run."""
    if "airflow" not in sys.modules:
        gc.disable()
    dataset = kinds.config_file().last_good()[0].datasets.get(request.dag_id)
    try:
        if dataset and not dataset.has_dag:
            return _run_as_host(dataset, say)
        if has_turn and (os.environ.get(PRIVATE_AIRFLOW) or not airflow_internals.has_scheduler()):
            return _run_alone(Progress(say), request.dag_id, request.conf, request.logical_date)
        resume_collection()
        return _run_by_scheduler(say, request.dag_id, request.conf, request.logical_date)
    except WaypostError as error:
        say(str(error))
        return Ending.FAILED


def resume_collection() -> None:
    """Garbage collection is off while Airflow loads. Freezing keeps it from walking all of that again and again."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def _run_as_host(dataset: Dataset, say: Say) -> Ending:
    from waypost.orchestration.connections import feed_secrets

    given = Home.from_environment(), dataset.config, datasets.check_input, feed_secrets
    try:
        with _connect() as connection, registry_on(connection, *given) as registry, Progress(say).shown():
            resume_collection()
            lines = dataset.run_now(registry)
    except WaypostError as error:
        say(f"    FAILED: {error}")
        return Ending.FAILED
    for line in lines:
        say(f"    {line}")
    return Ending.SUCCEEDED


def _run_alone(progress: Progress, dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> Ending:
    # The other DAGs are neither built nor stored, so that a run costs the same however many there are.
    with airflow_internals.parsing_only(dag_id):
        if dag := airflow_internals.parse_dags()[0].get(dag_id):
            return _test(progress, dag, conf, logical_date)
    dags, import_errors = airflow_internals.parse_dags()
    broken = "".join(f"\n{path}: {error}" for path, error in import_errors.items())
    raise RefusedError(f"There is no DAG {dag_id}. The DAGs are: {', '.join(sorted(dags))}.{broken}")


def _test(progress: Progress, dag: Any, conf: dict[str, Any], logical_date: datetime | None) -> Ending:
    from airflow.sdk import ExceptionRetryPolicy, RetryAction
    from airflow.sdk.exceptions import ParamValidationError

    for name in conf.keys() & dag.params.keys():
        try:
            deepcopy(dag.params.get_param(name)).resolve(conf[name])
        except ParamValidationError as error:
            raise RefusedError(f"The run's conf is wrong: {name}: {str(error).splitlines()[0]}.") from None
    end_abandoned_run()
    dag_id, run_after = dag.dag_id, clock.now()
    _own_run().write_text(json.dumps([dag_id, run_after.isoformat()]))
    for task in dag.tasks:
        # Someone is watching, so a failure shows at once. The DAG that Airflow stores keeps its retries.
        task.retry_policy = ExceptionRetryPolicy(rules=[], default=RetryAction.FAIL)
        task.on_execute_callback = [*task.on_execute_callback, progress.started]
        task.on_success_callback = [*task.on_success_callback, progress.succeeded]
        task.on_skipped_callback = [*task.on_skipped_callback, progress.succeeded]
        task.on_failure_callback = [*task.on_failure_callback, progress.failed]
    with progress.shown():
        is_green = dag.test(run_after=run_after, logical_date=logical_date, run_conf=conf).state == "success"
    if is_green and dag_id == "housekeeping":
        with _connect() as connection:
            prune_airflow(connection, kinds.config_file().last_good()[0])
    return Ending.SUCCEEDED if is_green else progress.ending


def _run_by_scheduler(say: Say, dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> Ending:
    run_id = airflow_internals.trigger_run(dag_id, conf, logical_date)
    say(f"Triggered {run_id} on the scheduler.")
    reported: set[object] = set()
    alive_at = time.monotonic()
    while True:
        state, tries = airflow_internals.progress_of(dag_id, run_id)
        for _, task, outcome, seconds in (one for one in tries if one[0] not in reported):
            say(f"{task}\n    {f'done in {seconds or 0:.1f} s' if outcome == 'success' else 'failed'}")
        reported = {one[0] for one in tries}
        if state == "failed":
            ending, cause = _cause(dag_id, run_id)
            say(f"    {ending.name}: {cause}")
            return ending
        if state == "success":
            return Ending.SUCCEEDED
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


def _cause(dag_id: str, run_id: str) -> tuple[Ending, str]:
    with _connect() as connection:
        run = runs.get(connection, dag_id, run_id)
    if run and run.held_because and not run.error:
        return Ending.HELD, " ".join(run.held_because)
    return Ending.FAILED, (
        run.error.partition(". ")[2] if run and run.error else ""
    ) or "See the run's logs in Airflow."
