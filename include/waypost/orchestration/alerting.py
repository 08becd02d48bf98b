"""Alerts for failed runs and fallbacks. They are sent at once, since `waypost run` has no host to do it."""

import logging
from typing import Any

import psycopg

from waypost import clock
from waypost.errors import RefusedError, WaypostError
from waypost.orchestration.connections import send_alert, waypost_database
from waypost.paths import Home
from waypost.registry import alerts
from waypost.store.ownership import open_store

log = logging.getLogger(__name__)

# Asked for, or the usual way of things.
_UNREMARKABLE = (None, "forced", "no_predecessor")


def run_failed(context: Any) -> None:
    """A task that fails knows the cause. The DAG's callback covers one that was killed. The first of them counts."""
    run, error = context.get("dag_run"), context.get("exception")
    if "reason" not in context and context["task"].is_teardown:
        return
    dag_id, run_id = context["dag"].dag_id, context["run_id"]
    where = "" if "reason" in context else f" in {context['ti'].task_id}"
    # A library's message may quote a URL or a password.
    cause = error if isinstance(error, WaypostError) else "See its log in Airflow."
    key = alerts.failure_key(dag_id, run_id, getattr(run, "clear_number", 0))
    _announce("run_failed", dag_id, f"The run {run_id} of {dag_id} failed{where}. {cause}", key)


def fell_back(dag_id: str, generation_id: int, mode: str, reason: str | None, explanation: str) -> None:
    if reason not in _UNREMARKABLE:
        text = f"{dag_id} fell back to {mode} ({reason}). {explanation}"
        _announce("fallback", dag_id, text, f"fallback:{generation_id}")


def _announce(event: str, subject: str, text: str, key: str) -> None:
    try:
        try:
            with waypost_database().connect() as connection:
                open_store(connection, Home.from_environment())
                alerts.add(connection, event, subject, text, key)
                alerts.deliver(connection, send_alert)
        except (psycopg.OperationalError, RefusedError):
            # A database that is down, or the wrong one, is the failure most worth hearing of.
            send_alert({"id": None, "at": clock.iso(clock.now()), "event": event, "subject": subject, "text": text})
    except WaypostError as error:
        log.warning("The alert was not sent. %s", error)
