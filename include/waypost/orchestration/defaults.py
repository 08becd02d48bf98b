"""What every task has in common."""

from datetime import timedelta
from importlib import import_module
from typing import Any

from airflow.sdk import ExceptionRetryPolicy, RetryAction, RetryRule

from waypost.errors import RefusedError


def alert_failure(context: Any) -> None:
    import_module("waypost.orchestration.alerting").run_failed(context)


# The number of retries and their delay are Airflow's `[core] default_task_retries` and `default_task_retry_delay`.
DEFAULT_ARGS: dict[str, Any] = {
    "owner": "waypost",
    "on_failure_callback": [alert_failure],
    "retry_exponential_backoff": 2.0,
    "retry_policy": ExceptionRetryPolicy(
        rules=[RetryRule(exception=RefusedError, action=RetryAction.FAIL, reason="Needs someone to act")]
    ),
    "execution_timeout": timedelta(hours=2),
}


def on_first_use(module: str) -> Any:
    """Stands for a job's module in a DAG file, so that parsing the file does not load the numeric libraries."""

    class Module:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(import_module(module), name)

    return Module()
