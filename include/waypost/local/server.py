"""`waypost up`: Airflow's services and the registry host in the foreground."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import httpx

from waypost import datasets
from waypost.config import load_config
from waypost.errors import RefusedError
from waypost.local.api import AirflowApi
from waypost.local.deployment import ADMIN, Deployment, is_serving, server_lock
from waypost.local.supervisor import Supervisor
from waypost.services.commands import INSIDE_AIRFLOW
from waypost.store.files import file_lock, try_lock
from waypost.store.ownership import open_store

_START_SECONDS = 300
_RETRY_SECONDS = 5


def serve(deployment: Deployment, port: int, say: Callable[[str], object]) -> None:
    """Run until interrupted."""
    with started(deployment, port, say) as (url, services):
        password = deployment.admin_password()
        say(f"Waypost is up at {url}\n  Username: {ADMIN}\n  Password: {password}\nPress Ctrl-C to stop.")
        while True:
            try:
                if deployment.revive_postgres():
                    say("The database ended, and was started again.")
                services.keep_running()
            except (RefusedError, OSError) as error:
                # A full disk or a database that is down passes, and then everything should come back by itself.
                say(f"{error} Trying again in {_RETRY_SECONDS} s.")
                time.sleep(_RETRY_SECONDS)
            time.sleep(0.5)


@contextmanager
def started(deployment: Deployment, port: int, say: Callable[[str], object]) -> Iterator[tuple[str, Supervisor]]:
    """Within the block, Airflow answers at the URL and knows every DAG."""
    config = load_config(deployment.config)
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
        say("Starting the database, Airflow and the registry host.")
        environment = {"AIRFLOW__API__BASE_URL": url} | deployment.airflow_environment()
        environment |= {"AIRFLOW__API__PORT": str(port)}
        password = deployment.admin_password()
        with deployment.database().connect() as connection:
            open_store(connection, home)

        services = Supervisor(home, environment, say)
        stack.callback(services.stop)
        services.start("tidy", [*INSIDE_AIRFLOW, "tidy"]).wait()
        deadline = time.monotonic() + _START_SECONDS
        while not _is_ready(url, password, {dataset.dag_id for dataset in datasets.with_dags(config)}):
            services.keep_running()
            if time.monotonic() > deadline:
                raise RefusedError(f"Airflow did not start in {_START_SECONDS} s. See the logs in {home.logs}.")
            time.sleep(0.5)
        announcement.write(url)
        announcement.flush()
        yield url, services


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _require_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise RefusedError(f"Port {port} is not free ({error.strerror}). Choose another with --port.") from None


def _is_ready(url: str, password: str, expected: set[str]) -> bool:
    with suppress(httpx.HTTPError), AirflowApi.logged_in(url, password) as api:
        # The console loads on its first request, which should not be a person's.
        api.client.get(f"{url}/waypost/")
        parsed = {dag["dag_id"] for dag in api.get("dags?limit=100")["dags"]}
        return api.get("monitor/health")["scheduler"]["status"] == "healthy" and (
            parsed >= expected or len(parsed) == 100
        )
    return False
