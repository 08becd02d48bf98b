"""What the files in `dags/` share: the settings of every DAG, and the tasks that every dataset's ends with."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from runpy import run_path
from typing import Any

from airflow.sdk import DAG, Asset, ExceptionRetryPolicy, Param, RetryAction, RetryRule, conf, get_parsing_context
from airflow.sdk.exceptions import AirflowSkipException

from waypost import clock
from waypost.config.file import ConfigFile
from waypost.errors import RefusedError
from waypost.lifecycle import health, publishing, retention, runs
from waypost.lifecycle.dataset import Dataset
from waypost.orchestration.connections import waypost_database
from waypost.orchestration.tasks import ANY_PATH, Work, deliver_alerts, run_failed, step
from waypost.paths import DEPLOYMENT, config_path


def _unless_changed(setting: str, stock: int, ours: int) -> int:
    value = conf.getint("core", setting, fallback=stock)
    return ours if value == stock else int(value)


_DEFAULT_ARGS = {
    "owner": "waypost",
    "retries": _unless_changed("default_task_retries", stock=0, ours=2),
    "retry_delay": timedelta(seconds=_unless_changed("default_task_retry_delay", stock=300, ours=30)),
    "retry_exponential_backoff": 2.0,
    "retry_policy": ExceptionRetryPolicy(
        rules=[RetryRule(exception=RefusedError, action=RetryAction.FAIL, reason="Needs someone to act")]
    ),
}


def register_dags() -> None:
    """Load every file of Waypost's `dags/`, from one file in the DAG folder of another Airflow."""
    for path in sorted((DEPLOYMENT / "dags").glob("*.py")):
        run_path(str(path))


def configured[Kind: Dataset](file: ConfigFile, kind: type[Kind]) -> list[Kind]:
    """The kind's datasets. When Airflow parses a file to run a task, only that task's."""
    config, problem = file.or_problem()
    if problem:
        # Even without a good one the scheduled DAGs stay, so that their runs fail by this name.
        logging.getLogger(__name__).error("%s", problem)
    wanted = get_parsing_context().dag_id
    return [one for one in config.datasets.values() if type(one) is kind and wanted in (None, one.dag_id)]


@contextmanager
def dag_of(dataset: Dataset, docs: str | None, tag: str | None, params: Mapping[str, Param]) -> Iterator[DAG]:
    """The DAG is not scheduled on assets, because Airflow drops their events while a DAG is paused."""
    file = ConfigFile(type(dataset.config), config_path())
    with DAG(
        dataset.dag_id,
        schedule=dataset.cron,
        start_date=datetime(2024, 1, 1, tzinfo=clock.zone()) if dataset.cron else None,
        catchup=False,
        max_active_runs=1,
        default_args=_DEFAULT_ARGS | {"on_failure_callback": [partial(run_failed, file)]},
        on_failure_callback=partial(run_failed, file),
        params=dict(params),
        doc_md=docs,
        tags={"waypost", tag or "waypost"},
        # How a task finds its dataset.
        user_defined_macros={"config_file": file, "dataset_name": dataset.name},
    ) as dag:
        yield dag


@step(trigger_rule=ANY_PATH)
def export_statistics(work: Work) -> None:
    work.dataset.export(work.connection, work.home)


def _forget_events(context: Any) -> None:
    """Forget the events only once the task has succeeded, so that a kill repeats one rather than losing it."""
    told = context["task"].outlets[0]
    with waypost_database().connect() as connection:
        publishing.forget_events(connection, told.name, context["outlet_events"][told].extra["event"])


@step(on_success_callback=[_forget_events])
def announce(work: Work) -> None:
    """Succeeds, and so makes an asset event, only if there is news."""
    runs.end(work.connection, work.key, "succeeded")
    health.announce_changes(work.connection, work.home, work.dataset.config, work.dataset)
    deliver_alerts(work.connection, work.dataset.config)
    if not (due := publishing.due_events(work.connection)[work.dataset.name]):
        raise AirflowSkipException("Nothing new was published.")
    for outlet in work.context["task"].outlets:
        work.context["outlet_events"][outlet].extra = due[-1]


@step(minutes=120)
def clean_up(work: Work) -> list[int]:
    return retention.retire(work.connection, work.home, work.dataset)


def end_after(last_tasks: Any, dataset: Dataset) -> None:
    """`export_statistics` if the dataset has tables, then `announce` and `clean_up`."""
    # Airflow wants every asset's name unique, and an input may be called as a dataset is.
    inlets = [_asset(key) for key in dataset.input_assets if key not in dataset.config.datasets]
    outlets = [Asset(name=name, uri=uri, group="waypost") for name, uri in dataset.airflow_assets.items()]
    last_tasks = last_tasks >> export_statistics() if dataset.layout else last_tasks
    # As a teardown it runs after a failure too, without turning the run green.
    last_tasks >> announce.override(inlets=inlets, outlets=outlets)() >> clean_up().as_teardown()


def _asset(key: str) -> Asset:
    return Asset(name=key, uri=f"waypost://assets/{key}", group="waypost")
