"""Whether a service is at work, for a container's health check."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress

import httpx

from waypost.services.commands import INSIDE_AIRFLOW

_IN_AIRFLOW = {"api-server": "metadatabase", "dag-processor": "dag_processor"}


def worker_answers(environment: Mapping[str, str]) -> bool:
    return not subprocess.run([*INSIDE_AIRFLOW, "ping"], env=environment, capture_output=True).returncode


def airflow_sees(name: str, settings: Mapping[str, str], url: str | None) -> bool:
    """Without a `url`, it asks the API server where the tasks reach it."""
    for_tasks = settings.get("AIRFLOW__CORE__EXECUTION_API_SERVER_URL", "").rstrip("/").removesuffix("/execution")
    url = url or for_tasks or f"http://127.0.0.1:{settings.get('AIRFLOW__API__PORT', 8080)}"
    with suppress(httpx.HTTPError, ValueError):
        report = httpx.get(f"{url}/api/v2/monitor/health", timeout=10, trust_env=False).json()
        return bool(report[_IN_AIRFLOW.get(name, name)]["status"] == "healthy")
    return False
