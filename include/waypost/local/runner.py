"""`waypost run`: one DAG run, by the scheduler if one is up and otherwise with no servers."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from waypost import clock
from waypost.config import load_config
from waypost.config.wiring import dag_id
from waypost.errors import RefusedError
from waypost.local.deployment import Deployment, has_scheduler, is_serving, scheduler_lock
from waypost.paths import Home
from waypost.services.commands import INSIDE_AIRFLOW
from waypost.services.processes import stop_all
from waypost.store.files import file_lock, try_lock

Say = Callable[[str], object]
_LOGS_KEPT = 30


@dataclass(frozen=True)
class RunRequest:
    dag_id: str
    conf: dict[str, Any]
    logical_date: datetime | None = None


def run_dag(deployment: Deployment, request: RunRequest, say: Say) -> bool:
    """True if the run succeeded."""
    for name, pipeline in load_config(deployment.config).pipelines.items():
        if pipeline.kind == "realtime" and dag_id(name) == request.dag_id:
            if request.conf or request.logical_date:
                raise RefusedError("A realtime pipeline takes no conf and no date.")
            return _run_child(deployment, [*INSIDE_AIRFLOW, "realtime", name], [], say)
    logical_date = request.logical_date.isoformat() if request.logical_date else ""
    command = [*INSIDE_AIRFLOW, "run", request.dag_id, json.dumps(request.conf), logical_date]
    with (deployment.home.locks / "runner").open("a") as turn:
        waiting = False
        while not has_scheduler(deployment.home):
            if try_lock(turn) and not has_scheduler(deployment.home):
                # The child holds the lock too, in case this process is killed first.
                return _run_child(deployment, [*command, "itself"], [turn.fileno()], say)
            if not waiting:
                say("Waiting for another waypost command.")
                waiting = True
            time.sleep(0.2)
    return _run_child(deployment, [*command, "scheduler"], [], say)


@contextmanager
def as_scheduler(home: Home, environment: Mapping[str, str]) -> Iterator[None]:
    """Within the block, `waypost run` leaves its runs to the scheduler. One that is under way ends first."""
    with file_lock(scheduler_lock(home), shared=True):
        with (home.locks / "runner").open("a") as turn:
            while not (try_lock(turn) or is_serving(home)):
                time.sleep(0.2)
            subprocess.run([*INSIDE_AIRFLOW, "tidy"], env=environment)
        yield


def _run_child(deployment: Deployment, command: list[str], locks: list[int], say: Say) -> bool:
    environment = deployment.airflow_environment()
    for old in sorted(deployment.home.logs.glob("run-*.log"))[:-_LOGS_KEPT]:
        old.unlink(missing_ok=True)
    log_path = deployment.home.logs / f"run-{clock.now():%Y%m%dT%H%M%S.%f}.log"
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, pass_fds=locks) as child,
    ):
        try:
            for line in child.stdout or ():
                say(line.decode().rstrip())
            succeeded = child.wait() == 0
        finally:
            stop_all([child])
    if not succeeded:
        say(f"The full log is {log_path}")
    return succeeded
