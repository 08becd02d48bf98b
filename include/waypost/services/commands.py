"""The command line of each service."""

import sys

# `-P` keeps the working directory's files from shadowing modules.
AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
# Those of `__main__`, which run with Airflow loaded.
INSIDE_AIRFLOW = [sys.executable, "-P", "-m", "waypost.services"]
SERVICES = {
    "api-server": [*AIRFLOW, "api-server"],
    "dag-processor": [*AIRFLOW, "dag-processor"],
    "scheduler": [*INSIDE_AIRFLOW, "preloaded", "scheduler"],
    "triggerer": [*AIRFLOW, "triggerer"],
    "host": [*INSIDE_AIRFLOW, "host"],
    "worker": [*INSIDE_AIRFLOW, "preloaded", "celery", "worker"],
}
# Unless told not to, these serve their logs on every network interface.
_LOG_SERVERS = ("scheduler", "triggerer", "worker")


def command_of(name: str, serve_logs: bool = False) -> list[str]:
    return SERVICES[name] + ["--skip-serve-logs"] * (name in _LOG_SERVERS and not serve_logs)
