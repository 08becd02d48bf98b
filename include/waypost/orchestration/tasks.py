"""What every task has in common: its limits, its connections, and telling Waypost's tables how the run goes."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, cast

import psycopg
from airflow.sdk import TriggerRule, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from waypost import clock
from waypost.config import Config
from waypost.config.file import ConfigFile
from waypost.errors import RefusedError, UnreachableError, WaypostError
from waypost.lifecycle import datasets, refreshing, runs
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Idle, Request
from waypost.orchestration.connections import feed_secrets, send_alert, waypost_database
from waypost.paths import Home
from waypost.registry import alerts
from waypost.registry.context import Registry, registry_on
from waypost.store.database import Connection, Database
from waypost.store.ownership import open_store

log = logging.getLogger(__name__)

ANY_PATH = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS


@dataclass(frozen=True)
class Work:
    """What a task's function is given first. The dataset has the configuration as it is now."""

    dataset: Any
    database: Database
    connection: Connection
    home: Home
    context: Any

    @property
    def key(self) -> runs.Key:
        return _key(self.context)

    @property
    def options(self) -> Mapping[str, Any]:
        """The DAG's params, with the run's conf."""
        return dict(self.context["params"]) | (self.context["dag_run"].conf or {})

    @property
    def past_day(self) -> date | None:
        """The day that the run is for: that of a backfill, or of a manual run given an earlier day than its own."""
        run = self.context["dag_run"]
        if run.logical_date is None or run.run_type == "scheduled":
            return None
        day = clock.day_of(run.logical_date)
        return day if run.run_type == "backfill" or day < clock.day_of(run.run_after) else None

    def request(self, **more: object) -> Request:
        return Request(self.connection, self.home, self.key.run_id, {**self.options, **more}, self.past_day)

    @contextmanager
    def registry(self) -> Iterator[Registry]:
        with registry_on(self.connection, self.home, self.dataset.config, datasets.check_input, feed_secrets) as opened:
            yield opened

    def plan(self, **more: object) -> Generation | Idle:
        return refreshing.plan(self.dataset, self.request(**more))

    def rest(self, idle: Idle) -> Idle:
        """End a run that has found before its plan that there is nothing to do."""
        refreshing.rest(self.dataset, self.request(), idle)
        return idle

    def draft(self, generation: object) -> Any:
        """The generation that the run has last planned, since a task may keep the id of an earlier try."""
        run = runs.get(self.connection, self.key.dag_id, self.key.run_id)
        if run and run.branch == runs.UP_TO_DATE:
            runs.end(self.connection, self.key, "succeeded")
            raise AirflowSkipException(run.explanation)
        given = [one for one in (generation if isinstance(generation, list) else [generation]) if isinstance(one, int)]
        if not given:
            raise RefusedError("This run has no plan. Clear it from its start.")
        return self.dataset.draft(self.database, self.connection, self.home, (run and run.generation) or max(given))

    def build_and_publish(self, generation: object, is_waived: bool = False) -> None:
        refreshing.build_and_publish(self.dataset, self.draft(generation), is_waived)

    def chose(self, branch: str, reason: str | None, explanation: str) -> dict[str, Any]:
        runs.note_branch(self.connection, self.key, branch, reason, explanation)
        return {"branch": branch, "reason": reason, "explanation": explanation}

    def hand_on(self, name: str, value: object) -> None:
        """Hand a value on as `task[name]`, where the task's return value is a branch or a list to map over."""
        self.context["ti"].xcom_push(name, value)


def up_to_date(idle: Idle) -> dict[str, Any]:
    """What `chose` gives, for a run that rests."""
    return {"branch": runs.UP_TO_DATE, **vars(idle)}


def step(minutes: float = 10, kind: Any = task, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A task whose function gets `Work` first. It may take this long, as may each of its statements."""

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def working(*arguments: Any, **named: Any) -> Any:
            with _at_work(get_current_context()) as work:
                return function(work, *arguments, **named)

        signature = inspect.signature(function)
        working.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])  # type: ignore[attr-defined]
        # Airflow would split the result of a function that is declared to return a dict.
        working.__annotations__ = {}
        return kind(execution_timeout=timedelta(minutes=minutes), **options)(working)

    return decorate


def time_to_fetch(dataset: Dataset) -> timedelta:
    """Every try of every input, and half an hour to parse."""
    assets = [dataset.config.asset(key) for key in dataset.input_assets]
    return timedelta(
        minutes=30, seconds=sum(one.attempts * one.max_download_seconds for one in assets if one.is_remote)
    )


def run_failed(file: ConfigFile, context: Any) -> None:
    """A task that fails knows the cause. The DAG's callback covers one that was killed. The first of them counts."""
    failed = None if "reason" in context else context["task"]
    key, error = _key(context), runs.failure(failed.task_id, context.get("exception")) if failed else runs.UNEXPLAINED
    config, is_teardown = file.or_problem()[0], failed and failed.is_teardown
    try:
        with waypost_database().connect() as connection:
            # Object storage that fails may be the very cause to record.
            with suppress(UnreachableError):
                open_store(connection, Home.from_environment())
            if is_teardown:
                runs.alert_failure(connection, key, error)
            elif failed:
                runs.end(connection, key, "failed", error)
            else:
                runs.end_unexplained(connection, key, error)
            deliver_alerts(connection, config)
    except psycopg.OperationalError, RefusedError:
        # A database that is down, or the wrong one, is the failure most worth hearing of.
        if not is_teardown:
            alert = {"id": None, "at": clock.iso(clock.now()), "event": "run_failed", "subject": key.dag_id}
            with _sending():
                send_alert(config, alert | {"text": runs.failure_text(key, error)})


def deliver_alerts(connection: Connection, config: Config) -> None:
    """Deliver the alerts at once, since `waypost run` has no host to do it."""
    with _sending():
        alerts.deliver(connection, functools.partial(send_alert, config))


@contextmanager
def _at_work(context: Any) -> Iterator[Work]:
    own, run, home = context["task"], context["dag_run"], Home.from_environment()
    dataset = _configured(**own.dag.user_defined_macros)
    if because := dataset.unconfigured_because:
        # What nobody set up should not fail every day, but whoever asks for it is told.
        is_unasked = own.is_teardown or run.run_type == "scheduled"
        raise AirflowSkipException(because) if is_unasked else RefusedError(f"It is not set up: {because}")
    database = replace(waypost_database(), statement_seconds=own.execution_timeout.total_seconds())
    with database.connect() as connection:
        open_store(connection, home)
        work = Work(dataset, database, connection, home, context)
        if own.is_teardown:
            yield work
            return
        with runs.recorded(connection, work.key, own.task_id, context["ti"].map_index, run.start_date):
            # Airflow checks the params' values, but lets a misspelt key pass.
            if unknown := sorted(work.options.keys() - own.dag.params.keys()):
                known = ", ".join(own.dag.params) or "none"
                raise RefusedError(f"The run's conf is wrong: {unknown[0]}: unknown key. Its keys are {known}.")
            yield work


def _configured(config_file: ConfigFile, dataset_name: str) -> Dataset:
    config, problem = config_file.last_good()
    if problem:
        log.warning("Going on with the last good configuration. %s", problem)
    if dataset_name not in config.datasets:
        raise RefusedError(f"{dataset_name} is no longer in the configuration.")
    return cast("Dataset", config.datasets[dataset_name])


@contextmanager
def _sending() -> Iterator[None]:
    try:
        yield
    except WaypostError as error:
        log.warning("The alert was not sent. %s", error)


def _key(context: Any) -> runs.Key:
    return runs.Key(context["dag"].dag_id, context["run_id"], getattr(context.get("dag_run"), "clear_number", 0) or 0)
