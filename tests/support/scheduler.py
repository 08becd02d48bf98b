"""A running `waypost up`, seen through the runs of one DAG."""

import json
import re
import secrets
import signal
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

import httpx
import psutil

from airflow_api import AirflowApi, free_port
from support.command import Waypost, wait_for

USERS = "admin:admin,viewer:viewer"


@dataclass
class Scheduler:
    waypost: Waypost
    dag: str
    api: AirflowApi
    url: str
    password: str
    process: psutil.Process

    def http(self, method, path, user=None, headers=(), **more):
        """To a path under /waypost."""
        token = user and _token(self.url, user, self.password)
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        # Plain HTTP needs no certificates, which take longer to load than the request.
        return httpx.request(method, f"{self.url}/waypost/{path}", headers=headers, timeout=60, verify=False, **more)

    def runs(self):
        return self.api.get(f"{self.dag}/dagRuns?order_by=id")["dag_runs"]

    def settled(self, count):
        """The runs, once there are this many and all have ended."""

        def ended():
            runs = self.runs()
            return len(runs) >= count and all(run["state"] in ("success", "failed") for run in runs) and runs

        return wait_for(ended, 400)

    def trigger(self, **conf):
        before = len(self.runs())
        self.api.post(f"{self.dag}/dagRuns", {"logical_date": None, "conf": conf})
        return self.settled(before + 1)[-1]

    def path(self, run):
        return f"{self.dag}/dagRuns/{quote(run['dag_run_id'], safe='')}"

    def tasks(self, run):
        return {task["task_id"]: task for task in self.api.get(f"{self.path(run)}/taskInstances")["task_instances"]}

    def clear(self, run, task_id, downstream=True):
        which = {"dag_run_id": run["dag_run_id"], "task_ids": [task_id], "include_downstream": downstream}
        self.api.post(f"{self.dag}/clearTaskInstances", which | {"dry_run": False, "only_failed": False})


@cache
def _token(url, user, password):
    return httpx.post(f"{url}/auth/token", json={"username": user, "password": password}, timeout=60).json()[
        "access_token"
    ]


def _give_logins(waypost, users):
    """Of the users, admin and viewer share a password."""
    waypost.environment["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] = users
    passwords = dict.fromkeys(("admin", "viewer"), secrets.token_urlsafe())
    (waypost.home.airflow / "simple_auth_manager_passwords.json.generated").write_text(json.dumps(passwords))
    return passwords["admin"]


@contextmanager
def serving_pages(waypost):
    """The API server alone, so that nothing starts a run."""

    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/api/v2/version", timeout=60).is_success

    password, port = _give_logins(waypost, USERS), free_port()
    url = f"http://127.0.0.1:{port}"
    waypost.seed()
    with waypost.start("service", "api-server", "--port", str(port)) as process:
        try:
            threading.Thread(target=process.stdout.read, daemon=True).start()
            wait_for(answers)
            yield Scheduler(waypost, "", None, url, password, psutil.Process(process.pid))
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()


@contextmanager
def running(waypost, dag_id, users=USERS):
    _give_logins(waypost, users)
    with waypost.start("up", "--port", str(free_port())) as process:
        try:
            printed = "".join(iter(lambda: process.stdout.readline().partition("Press")[0], ""))
            # It goes on printing, and must not wait for a reader.
            threading.Thread(target=process.stdout.read, daemon=True).start()
            url, password = re.search(r"up at (\S+).*Password: (\S+)", printed, re.S).groups()
            with AirflowApi.logged_in(url, password) as api:
                yield Scheduler(waypost, f"dags/{dag_id}", api, url, password, psutil.Process(process.pid))
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()
    assert process.returncode == 0
    assert waypost.processes() == []
