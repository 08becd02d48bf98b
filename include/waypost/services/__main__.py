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
from datetime import datetime
from importlib import import_module
from typing import IO, Any

from waypost import datasets
from waypost.config import Config, load_config
from waypost.errors import WaypostError
from waypost.lifecycle import health
from waypost.orchestration import airflow_internals
from waypost.orchestration.airflow_internals import AirflowScheduler
from waypost.paths import Home, config_path
from waypost.services import dag_runs
from waypost.services.commands import MAY_MIGRATE, PRIVATE_AIRFLOW
from waypost.services.dag_runs import Progress
from waypost.store.database import Connection

_FOR_PARSING = ("airflow.providers.standard.decorators.python",)
_FOR_TASKS = (
    "airflow.providers.postgres.hooks.postgres",
    "pandas",
    "scipy.optimize",
    "scipy.sparse.csgraph",
    "scipy.spatial",
)


def migrate(output: IO[str]) -> int:
    airflow_internals.migrate(bool(os.environ.get(PRIVATE_AIRFLOW)) or os.environ.get(MAY_MIGRATE) == "true")
    return 0


def conninfo(output: IO[str]) -> int:
    from airflow.sdk.exceptions import AirflowNotFoundException

    from waypost.orchestration.connections import waypost_database

    try:
        output.write(waypost_database().conninfo)
    except AirflowNotFoundException:
        return 0
    return 0


def host(output: IO[str]) -> int:
    from waypost.feeds.realtime import run_if_due
    from waypost.orchestration.connections import feed_secrets, send_alert, waypost_database
    from waypost.registry.host import Host, Services

    def watch(connection: Connection, config: Config) -> None:
        airflow_internals.copy_states(connection, config)
        airflow_internals.emit_events(connection, config)
        health.announce_changes(connection, Home.from_environment(), datasets.all_in(config))

    import_module("airflow.api.common.trigger_dag")
    services = Services(
        feed_secrets, AirflowScheduler(), send_alert, run_if_due, datasets.check_input, watch, dag_runs.prune_airflow
    )
    served = Host(waypost_database(), Home.from_environment(), config_path(), services)
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: served.stop.set())
    _resume_collection()
    served.serve()
    return 0


def preloaded(output: IO[str], *arguments: str) -> int:
    """Each task is a fork of the scheduler or a worker, and saves two seconds by what is loaded here. So is a parse."""
    runs_tasks = arguments[0] != "dag-processor"
    if not runs_tasks:
        # It would write 5 GB a year about finding nothing new.
        os.environ.setdefault("AIRFLOW__LOGGING__LOGGING_LEVEL", "WARNING")
    from airflow.__main__ import main as airflow

    from waypost.orchestration.tasks import LAZY_MODULES
    from waypost.services.health import wait_for_execution_api

    for module in (*filter(None, (kind.graph for kind in datasets.KINDS)), *_FOR_PARSING):
        import_module(module)
    for module in (*LAZY_MODULES, *_FOR_TASKS) if runs_tasks else ():
        import_module(module)
    _resume_collection()
    if runs_tasks:
        wait_for_execution_api(airflow_internals.execution_api_url())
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
    from waypost.feeds.fetching import fetch_inputs
    from waypost.feeds.realtime import run_now
    from waypost.orchestration.connections import feed_secrets, waypost_database
    from waypost.registry.context import registry_on

    logging.getLogger("waypost").addHandler(Progress(output))
    try:
        given = Home.from_environment(), load_config(config_path()), datasets.check_input, feed_secrets
        with waypost_database().connect() as connection, registry_on(connection, *given) as registry:
            fetch_inputs(registry, pipeline)
            finished = run_now(registry, pipeline)
    except WaypostError as error:
        output.write(f"    FAILED: {error}\n")
        return 1
    output.writelines(f"    {key} is at version {version}\n" for key, version in finished.outputs.items())
    output.write(f"    FAILED: {finished.error}\n" if finished.error else f"    {json.dumps(finished.report)}\n")
    return int(finished.state != "succeeded")


def tidy(output: IO[str]) -> int:
    dag_runs.end_abandoned_run()
    return 0


def run(output: IO[str], dag_id: str, conf: str, logical_date: str, by: str) -> int:
    """A scheduler would adopt a serverless run's tasks, so one that is at work gets the run."""
    request = dag_id, json.loads(conf), datetime.fromisoformat(logical_date) if logical_date else None
    if by == "scheduler" or (not os.environ.get(PRIVATE_AIRFLOW) and airflow_internals.has_scheduler()):
        _resume_collection()
        return int(not dag_runs.run_by_scheduler(output, *request))
    return int(not dag_runs.run_alone(Progress(output, _resume_collection), *request))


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
    if sys.argv[1] in ("conninfo", "host", "realtime"):
        airflow_internals.reach_stored_connections()
    try:
        code = commands[sys.argv[1]](output, *sys.argv[2:])
    except WaypostError as error:
        output.write(f"{error}\n")
        code = 1
    for stream in (output, sys.stdout, sys.stderr):
        stream.flush()
    # Everything is committed, and tearing Airflow's objects down would take over a second.
    os._exit(code)


if __name__ == "__main__":
    main()
