"""What every task has in common."""

from datetime import timedelta
from typing import Any

from airflow.sdk import ExceptionRetryPolicy, RetryAction, RetryRule

from waypost.errors import RefusedError

# The number of retries is Airflow's `[core] default_task_retries`.
DEFAULT_ARGS: dict[str, Any] = {
    "owner": "waypost",
    "retry_delay": timedelta(seconds=30),
    "retry_exponential_backoff": 2.0,
    "retry_policy": ExceptionRetryPolicy(
        rules=[RetryRule(exception=RefusedError, action=RetryAction.FAIL, reason="Needs someone to act")]
    ),
    "execution_timeout": timedelta(hours=2),
}
