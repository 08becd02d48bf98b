"""`waypost up`: Airflow's services in the foreground."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

import httpx

from waypost.config import load_config
from waypost.errors import RefusedError
from waypost.local.api import AirflowApi, is_serving, server_lock
from waypost.local.deployment import ADMIN, Deployment, airflow_command
from waypost.local.processes import stop_all
from waypost.paths import DEPLOYMENT
from waypost.store.files import file_lock, try_lock
from waypost.store.migrations import migrate

# Without the flag, a service serves its logs on every network interface.
_SERVICES = {
    "api-server": [],
    "dag-processor": [],
    "scheduler": ["--skip-serve-logs"],
    "triggerer": ["--skip-serve-logs"],
}
_START_SECONDS = 300


def serve(deployment: Deployment, port: int, say: Callable[[str], object]) -> None:
    """Run until interrupted, or until a service ends."""
    load_config(deployment.config)
    home, url = deployment.home, f"http://127.0.0.1:{port}"
    if is_serving(home):
        raise RefusedError(f"`waypost up` is already running for {home.root}.")
    _require_free(port)
    with ExitStack() as stack:
        announcement = stack.enter_context(file_lock(server_lock(home)))
        announcement.truncate(0)
        runner = stack.enter_context((home.locks / "runner").open("a"))
        if not try_lock(runner):
            say("Waiting for a `waypost run` to finish.")
            stack.enter_context(file_lock(home.locks / "runner"))
        say("Starting the database and Airflow.")
        environment = {"AIRFLOW__API__BASE_URL": url} | deployment.airflow_environment()
        environment |= {"AIRFLOW__API__PORT": str(port)}
        password = deployment.admin_password()
        with deployment.database().connect() as connection:
            migrate(connection)

        children: dict[str, subprocess.Popen[bytes]] = {}
        stack.callback(stop_all, children.values())

        def start(name: str, command: list[str]) -> "subprocess.Popen[bytes]":
            with (home.logs / f"{name}.log").open("wb") as log:
                return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

        def require_alive() -> None:
            if ended := [name for name, child in children.items() if child.poll() is not None]:
                raise RefusedError(f"Airflow's {ended[0]} ended. See {home.logs / ended[0]}.log.")

        start("tidy", airflow_command("tidy")).wait()
        for name, flags in _SERVICES.items():
            children[name] = start(name, [sys.executable, "-P", "-m", "airflow", name, *flags])
        dag_files = {path.name for path in (DEPLOYMENT / "dags").glob("*_refresh.py")}
        deadline = time.monotonic() + _START_SECONDS
        while not _is_ready(url, password, dag_files):
            require_alive()
            if time.monotonic() > deadline:
                raise RefusedError(f"Airflow did not start in {_START_SECONDS} s. See the logs in {home.logs}.")
            time.sleep(0.5)
        announcement.write(url)
        announcement.flush()
        say(f"Waypost is up at {url}\n  Username: {ADMIN}\n  Password: {password}\nPress Ctrl-C to stop.")
        while True:
            require_alive()
            time.sleep(1)


def _require_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise RefusedError(f"Port {port} is not free ({error.strerror}). Choose another with --port.") from None


def _is_ready(url: str, password: str, expected: set[str]) -> bool:
    with suppress(httpx.HTTPError), AirflowApi.logged_in(url, password) as api:
        parsed = {dag["relative_fileloc"] for dag in api.get("dags")["dags"]}
        return api.get("monitor/health")["scheduler"]["status"] == "healthy" and parsed >= expected
    return False
