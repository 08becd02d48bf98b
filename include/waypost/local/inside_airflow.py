"""Commands that need Airflow loaded, each run as its own process.

Airflow's chatter goes to standard error. Standard output carries only what the caller should see.
"""

import gc
import json
import logging
import os
import signal
import socket
import sys
import time
from datetime import datetime
from importlib import import_module
from typing import IO, Any

from waypost.errors import WaypostError


def migrate(output: IO[str]) -> int:
    from airflow import settings
    from airflow.utils.db import upgradedb

    engine = settings.get_engine()  # type: ignore[no-untyped-call]
    # Machines that start together take turns. On Airflow's own lock, they would give up after two seconds.
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as turn:
        if turn.dialect.name == "postgresql":
            while not turn.exec_driver_sql("SELECT pg_try_advisory_lock(hashtext('waypost:airflow'))").scalar():
                time.sleep(0.2)
        upgradedb()
    return 0


def conninfo(output: IO[str]) -> int:
    from airflow.sdk.exceptions import AirflowNotFoundException

    from waypost.orchestration.connections import waypost_database

    _reach_stored_connections()
    try:
        output.write(waypost_database().conninfo)
    except AirflowNotFoundException:
        return 0
    return 0


def host(output: IO[str]) -> int:
    _reach_stored_connections()
    from waypost.orchestration.host import airflow_host

    served = airflow_host()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: served.stop.set())
    _resume_collection()
    served.serve()
    return 0


def preloaded(output: IO[str], *arguments: str) -> int:
    """The scheduler or a worker. Each task is a fork of it, and saves two seconds by what is loaded here."""
    from airflow.__main__ import main as airflow

    for job in ("stops", "places", "feed", "housekeeping"):
        import_module(f"waypost.orchestration.{job}_tasks")
    for library in (
        "airflow.providers.postgres.hooks.postgres",
        "airflow.providers.standard.decorators.python",
        "pandas",
    ):
        import_module(library)
    _resume_collection()
    sys.argv = ["airflow", *arguments]
    airflow()  # type: ignore[no-untyped-call]
    return 0


def ping(output: IO[str]) -> int:
    """Whether a Celery worker of this machine answers."""
    from airflow.providers.celery.executors.celery_executor_utils import app

    workers = [name for answer in app.control.ping(timeout=3) for name in answer]
    return int(not any(name.endswith(f"@{socket.gethostname()}") for name in workers))


def realtime(output: IO[str], pipeline: str) -> int:
    """A realtime pipeline has no DAG, so `waypost run` does what the host would."""
    _reach_stored_connections()
    from waypost.feeds.fetching import fetch_inputs
    from waypost.feeds.realtime import run_now
    from waypost.orchestration.connections import task_registry

    logging.getLogger("waypost").addHandler(_Progress(output))
    try:
        with task_registry() as registry:
            fetch_inputs(registry, pipeline)
            finished = run_now(registry, pipeline)
    except WaypostError as error:
        output.write(f"    FAILED: {error}\n")
        return 1
    output.writelines(f"    {key} is at version {version}\n" for key, version in finished.outputs.items())
    output.write(f"    FAILED: {finished.error}\n" if finished.error else f"    {json.dumps(finished.report)}\n")
    return int(finished.state != "succeeded")


def tidy(output: IO[str]) -> int:
    """Fail what a killed `waypost run` left running, since it would hold the DAG's one active run."""
    from airflow.models.dagrun import DagRun
    from airflow.utils.session import create_session
    from airflow.utils.state import DagRunState, State, TaskInstanceState
    from airflow.utils.types import DagRunTriggeredByType
    from sqlalchemy import select

    abandoned = select(DagRun).where(
        DagRun.triggered_by == DagRunTriggeredByType.TEST, DagRun.state == DagRunState.RUNNING, DagRun.clear_number == 0
    )
    with create_session() as session:
        for run in session.scalars(abandoned).all():
            for instance in run.get_task_instances(session=session):
                if instance.state in State.unfinished and instance.state is not None:
                    instance.set_state(TaskInstanceState.FAILED, session=session)
            run.set_state(DagRunState.FAILED)
    return 0


def run(output: IO[str], dag_id: str, conf: str, logical_date: str) -> int:
    from airflow.dag_processing.dagbag import DagBag

    from waypost.local.airflow_shortcuts import propagate_states_at_once, skip_old_execution_apis

    skip_old_execution_apis()
    bag = DagBag()
    if dag_id not in bag.dags:
        broken = "".join(f"\n{path}: {error}" for path, error in bag.import_errors.items())
        output.write(f"There is no DAG {dag_id}. The DAGs are: {', '.join(sorted(bag.dags))}.{broken}\n")
        return 1
    tidy(output)
    dag: Any = bag.dags[dag_id]
    propagate_states_at_once(len(dag.tasks))
    progress = _Progress(output)
    logging.getLogger("waypost").addHandler(progress)
    for task in dag.tasks:
        task.on_execute_callback = [*task.on_execute_callback, progress.started]
        task.on_success_callback = [*task.on_success_callback, progress.succeeded]
        task.on_failure_callback = [*task.on_failure_callback, progress.failed]
    finished = dag.test(
        logical_date=datetime.fromisoformat(logical_date) if logical_date else None, run_conf=json.loads(conf)
    )
    return int(finished.state != "success")


class _Progress(logging.Handler):
    def __init__(self, output: IO[str]) -> None:
        super().__init__()
        self.output = output
        self.since = time.monotonic()

    def started(self, context: Any) -> None:
        _resume_collection()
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


def _reach_stored_connections() -> None:
    """Outside a task, this lets a lookup reach the metadata database."""
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"


def _resume_collection() -> None:
    """It was off while Airflow loaded. Freezing keeps it from walking all of that again and again."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def main() -> None:
    gc.disable()
    output = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    commands: dict[str, Any] = {
        command.__name__: command for command in (migrate, conninfo, host, preloaded, ping, realtime, tidy, run)
    }
    code = commands[sys.argv[1]](output, *sys.argv[2:])
    for stream in (output, sys.stdout, sys.stderr):
        stream.flush()
    # Everything is committed, and tearing Airflow's objects down would take over a second.
    os._exit(code)


if __name__ == "__main__":
    main()
