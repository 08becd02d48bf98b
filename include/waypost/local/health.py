"""Whether a service is at work, for a container's health check."""

import subprocess
from contextlib import suppress

import httpx

from waypost.local.api import server_url
from waypost.local.deployment import Deployment, airflow_command
from waypost.store.database import is_locked

_IN_AIRFLOW = {"api-server": "metadatabase", "dag-processor": "dag_processor"}


def is_healthy(deployment: Deployment, name: str) -> bool:
    if name == "host":
        # Of several hosts one leads, and the others are well while it does.
        with deployment.database().connect() as connection:
            return is_locked(connection, "host")
    if name == "worker":
        return not subprocess.run(
            airflow_command("ping"), env=deployment.worker_environment(), capture_output=True
        ).returncode
    with suppress(httpx.HTTPError, ValueError):
        report = httpx.get(f"{_api_server(deployment)}/api/v2/monitor/health", timeout=10, trust_env=False).json()
        return bool(report[_IN_AIRFLOW.get(name, name)]["status"] == "healthy")
    return False


def _api_server(deployment: Deployment) -> str:
    """Where the tasks reach it."""
    settings = deployment.environ
    for_tasks = settings.get("AIRFLOW__CORE__EXECUTION_API_SERVER_URL", "").rstrip("/").removesuffix("/execution")
    by_port = f"http://127.0.0.1:{settings.get('AIRFLOW__API__PORT', 8080)}"
    return server_url(deployment.home) or for_tasks or by_port
