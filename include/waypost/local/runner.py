"""`waypost run`: one DAG run, by the scheduler if one is up and otherwise with no servers."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from waypost import clock
from waypost.config import load_config
from waypost.config.wiring import dag_id
from waypost.errors import RefusedError
from waypost.local.api import AirflowApi
from waypost.local.deployment import Deployment, server_url
from waypost.services.commands import INSIDE_AIRFLOW
from waypost.services.processes import stop_all
from waypost.store.files import try_lock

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
    with (deployment.home.locks / "runner").open("a") as turn:
        waiting = False
        while not try_lock(turn):
            # A scheduler would adopt a serverless run's tasks and run them a second time.
            if url := server_url(deployment.home):
                return _run_by_scheduler(deployment, url, request, say)
            if not waiting:
                say("Waiting for another waypost command.")
                waiting = True
            time.sleep(0.2)
        logical_date = request.logical_date.isoformat() if request.logical_date else ""
        command = [*INSIDE_AIRFLOW, "run", request.dag_id, json.dumps(request.conf), logical_date]
        # The child holds the lock too, in case this process is killed first.
        return _run_child(deployment, command, [turn.fileno()], say)


def _run_child(deployment: Deployment, command: list[str], locks: list[int], say: Say) -> bool:
    # Someone is watching, so a failure should show at once. Downloads still retry by themselves.
    environment = deployment.airflow_environment() | {"AIRFLOW__CORE__DEFAULT_TASK_RETRIES": "0"}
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


def _run_by_scheduler(deployment: Deployment, url: str, request: RunRequest, say: Say) -> bool:
    dag = f"dags/{quote(request.dag_id, safe='')}"
    logical_date = request.logical_date and request.logical_date.isoformat()
    try:
        with AirflowApi.logged_in(url, deployment.admin_password()) as api:
            if api.get(dag)["is_paused"]:
                raise RefusedError(f"{request.dag_id} is paused, so a run would only wait. Unpause it at {url}.")
            run_id = api.post(f"{dag}/dagRuns", {"logical_date": logical_date, "conf": request.conf})["dag_run_id"]
            say(f"Triggered {run_id} on the scheduler at {url}")
            return _follow(api, f"{dag}/dagRuns/{quote(run_id, safe='')}", say)
    except httpx.HTTPStatusError as error:
        raise RefusedError(f"Airflow answered {error.response.status_code}: {error.response.text[:500]}") from None
    except httpx.TransportError:
        raise RefusedError(f"Airflow at {url} stopped answering.") from None


def _follow(api: AirflowApi, run: str, say: Say) -> bool:
    reported = set()
    while True:
        state = api.get(run)["state"]
        for task in api.get(f"{run}/taskInstances?order_by=end_date")["task_instances"]:
            attempt = (task["id"], task["try_number"])
            if task["state"] in ("success", "failed", "up_for_retry") and attempt not in reported:
                reported.add(attempt)
                if task["state"] == "success":
                    say(f"{task['task_id']}\n    done in {task['duration'] or 0:.1f} s")
                else:
                    say(f"{task['task_id']}\n    {task['state'].upper()}: {_cause(api, run, task)}")
        if state in ("success", "failed"):
            return bool(state == "success")
        time.sleep(0.5)


def _cause(api: AirflowApi, run: str, task: dict[str, Any]) -> str:
    log = api.get(f"{run}/taskInstances/{task['task_id']}/logs/{task['try_number']}?map_index={task['map_index']}")
    errors = [detail["exc_value"] for entry in log["content"] for detail in entry.get("error_detail") or ()]
    return str(errors[0]) if errors else "see the task's log"
