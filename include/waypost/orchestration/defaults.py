"""What every DAG and task has in common."""

from datetime import datetime, timedelta
from importlib import import_module
from typing import Any

from airflow.sdk import ExceptionRetryPolicy, RetryAction, RetryRule

from waypost.clock import ZURICH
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


def scheduled(cron: str, docs: str | None, *tags: str) -> dict[str, Any]:
    """The arguments of a DAG that runs by the clock, in Swiss time."""
    start = datetime(2024, 1, 1, tzinfo=ZURICH)
    return {"schedule": cron, "start_date": start, "catchup": False, **triggered(docs, *tags)}


def triggered(docs: str | None, *tags: str) -> dict[str, Any]:
    return {
        "max_active_runs": 1,
        "default_args": DEFAULT_ARGS,
        "on_failure_callback": alert_failure,
        "doc_md": docs,
        "tags": {"waypost", *tags},
    }


def on_first_use(module: str) -> Any:
    """Stands for a job's module in a DAG file, so that parsing the file does not load the numeric libraries."""

    class Module:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(import_module(module), name)

    return Module()
