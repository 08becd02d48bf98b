"""What every task has in common: its limits, its connections, and telling Waypost's tables how the run goes."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from importlib import import_module
from typing import Any, TypeVar

import psycopg
from airflow.sdk import get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException
from pydantic import ValidationError

from waypost import clock, datasets
from waypost.config import describe_invalid
from waypost.config.last_good import last_good
from waypost.errors import HeldError, RefusedError, WaypostError
from waypost.lifecycle import generations, runs
from waypost.lifecycle.dataset import Dataset, Options
from waypost.lifecycle.planning import Idle
from waypost.orchestration.connections import feed_secrets, send_alert, waypost_database
from waypost.paths import Home, config_path
from waypost.registry import alerts
from waypost.registry.context import Registry, registry_on
from waypost.store.database import Connection, Database
from waypost.store.ownership import open_store

log = logging.getLogger(__name__)

Declared = TypeVar("Declared", bound=Options)
Built = TypeVar("Built")
# The branch of a run that has nothing to publish.
UP_TO_DATE = "up_to_date"
LAZY_MODULES: set[str] = set()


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

    def options(self, model: type[Declared]) -> Declared:
        """The run's params and conf. Airflow lets a misspelt conf key pass; this does not."""
        try:
            return model.model_validate({**self.context["params"], **(self.context["dag_run"].conf or {})})
        except ValidationError as error:
            known = ", ".join(model.model_fields) or "none"
            raise RefusedError(f"The run's conf is wrong: {describe_invalid(error)}. Its keys are {known}.") from None

    def past_day(self) -> date | None:
        """The day that the run is for: that of a backfill, or of a manual run given an earlier day than its own."""
        run = self.context["dag_run"]
        if run.logical_date is None or run.run_type == "scheduled":
            return None
        day = clock.day_of(run.logical_date)
        return day if run.run_type == "backfill" or day < clock.day_of(run.run_after) else None

    @contextmanager
    def registry(self) -> Iterator[Registry]:
        with registry_on(self.connection, self.home, self.dataset.config, datasets.check_input, feed_secrets) as opened:
            yield opened

    def draft(self, kind: Callable[[Database, Home, int], Built], generation: object) -> Built:
        """Of several branches' ids the newest counts, since a skipped one may keep that of an earlier try."""
        given = [one for one in (generation if isinstance(generation, list) else [generation]) if isinstance(one, int)]
        if not given or generations.get(self.connection, max(given)).job != self.dataset.name:
            raise RefusedError("This run has no plan. Clear it from its start.")
        return kind(self.database, self.home, max(given))

    def chose(self, branch: str, reason: str | None, explanation: str) -> dict[str, Any]:
        log.info("%s%s: %s", branch, f" ({reason})" if reason else "", explanation)
        runs.note_branch(self.connection, self.key, branch, reason, explanation)
        return {"branch": branch, "reason": reason, "explanation": explanation}

    def rests(self, idle: Idle) -> dict[str, Any]:
        generations.update_head(self.connection, self.dataset.name, confirmed_at=clock.now())
        return self.chose(UP_TO_DATE, idle.reason, idle.explanation)

    def hand_on(self, name: str, value: object) -> None:
        """As `task[name]`, for a task whose return value is a branch or a list to map over."""
        self.context["ti"].xcom_push(name, value)


def step(
    dataset: Dataset, minutes: float = 10, kind: Any = task, is_teardown: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Any]:
    """A task that may take this long, as may each of its statements."""

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def working(*arguments: Any, **named: Any) -> Any:
            context, current, home = get_current_context(), _configured(dataset), Home.from_environment()
            if because := current.unconfigured_because:
                # What nobody set up should not fail every day, but whoever asks for it is told.
                is_unasked = is_teardown or context["dag_run"].run_type == "scheduled"
                raise AirflowSkipException(because) if is_unasked else RefusedError(f"It is not set up: {because}")
            database = replace(waypost_database(), statement_seconds=60 * minutes)
            with database.connect() as connection:
                open_store(connection, home)
                work = Work(current, database, connection, home, context)
                if is_teardown:
                    return function(work, *arguments, **named)
                with _recorded(work):
                    work.options(current.options)
                    return function(work, *arguments, **named)

        signature = inspect.signature(function)
        working.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])  # type: ignore[attr-defined]
        # Airflow would split the result of a function that is declared to return a dict.
        working.__annotations__ = {}
        on_failure = [functools.partial(run_failed, dataset, is_teardown)]
        return kind(on_failure_callback=on_failure, execution_timeout=timedelta(minutes=minutes), **options)(working)

    return decorate


def fetch_minutes(dataset: Dataset) -> float:
    """Every try of every input, and half an hour to parse."""
    assets = [dataset.config.asset(key) for key in dataset.input_assets]
    return 30 + sum(asset.attempts * asset.max_download_seconds for asset in assets if asset.is_remote) / 60


def run_failed(dataset: Dataset, is_teardown: bool, context: Any) -> None:
    """A task that fails knows the cause. The DAG's callback covers one that was killed. The first of them counts."""
    key, error = _key(context), _failure(context, context.get("exception"))
    try:
        with waypost_database().connect() as connection:
            open_store(connection, Home.from_environment())
            if is_teardown:
                runs.alert_failure(connection, key, error)
            else:
                dataset.end_run(connection, key, "failed", error)
            deliver_alerts(connection)
    except (psycopg.OperationalError, RefusedError):
        # A database that is down, or the wrong one, is the failure most worth hearing of.
        alert = {"id": None, "at": clock.iso(clock.now()), "event": "run_failed", "subject": key.dag_id}
        with _sending():
            _ = is_teardown or send_alert(alert | {"text": runs.failure_text(key, error)})


def deliver_alerts(connection: Connection) -> None:
    """At once, since `waypost run` has no host to do it."""
    with _sending():
        alerts.deliver(connection, send_alert)


def on_first_use(module: str) -> Any:
    """Stands for a module in a graph's file, so that parsing the DAG does not load the numeric libraries."""

    class Module:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(import_module(module), name)

    LAZY_MODULES.add(module)
    return Module()


def _configured(dataset: Dataset) -> Dataset:
    config, problem = last_good(config_path())
    if problem:
        log.warning("Going on with the last good configuration. %s", problem)
    for current in type(dataset).all_in(config):
        if current.name == dataset.name:
            return current
    raise RefusedError(f"{dataset.name} is no longer in the configuration.")


@contextmanager
def _recorded(work: Work) -> Iterator[None]:
    name = f"{work.context['ti'].task_id}[{work.context['ti'].map_index}]"
    runs.note(work.connection, work.key, name, started_at=work.context["dag_run"].start_date)
    try:
        yield
    except HeldError:
        runs.end(work.connection, work.key, "held")
        raise
    except AirflowSkipException:
        raise
    except Exception as error:
        with suppress(psycopg.Error):
            runs.note(work.connection, work.key, name, _failure(work.context, error))
        raise


@contextmanager
def _sending() -> Iterator[None]:
    try:
        yield
    except WaypostError as error:
        log.warning("The alert was not sent. %s", error)


def _key(context: Any) -> runs.Key:
    return runs.Key(context["dag"].dag_id, context["run_id"], getattr(context.get("dag_run"), "clear_number", 0) or 0)


def _failure(context: Any, error: object) -> str:
    where = "" if "reason" in context else f" in {context['ti'].task_id}"
    # A library's message may quote a URL or a password.
    return f"failed{where}. {error if isinstance(error, WaypostError) else 'See its log in Airflow.'}"
