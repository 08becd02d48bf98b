"""The DAG of each dataset: its kind's own graph, and then the tasks that every one ends with."""

import logging
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any

from airflow.sdk import DAG, Asset, ExceptionRetryPolicy, Param, RetryAction, RetryRule, TriggerRule, conf
from airflow.sdk.exceptions import AirflowSkipException

from waypost import clock, datasets
from waypost.config.last_good import config_or_problem
from waypost.errors import RefusedError
from waypost.lifecycle import health, publishing, retention, runs
from waypost.lifecycle.dataset import Dataset
from waypost.orchestration.connections import waypost_database
from waypost.orchestration.tasks import Work, deliver_alerts, run_failed, step
from waypost.paths import config_path

ANY_PATH = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS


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
    """All that a DAG file needs to call."""
    config, problem = config_or_problem(config_path())
    if problem:
        # Even without a good one the scheduled DAGs stay, so that their runs fail by this name.
        logging.getLogger(__name__).error("%s", problem)
    for dataset in datasets.with_dags(config):
        _build_dag(dataset)


def _build_dag(dataset: Dataset) -> DAG:
    """None is scheduled on assets, because Airflow drops their events while a DAG is paused."""
    module = import_module(str(dataset.graph))
    declared = dataset.options.model_json_schema()["properties"]
    with DAG(
        dataset.dag_id,
        schedule=dataset.cron,
        start_date=datetime(2024, 1, 1, tzinfo=clock.zone()) if dataset.cron else None,
        catchup=False,
        max_active_runs=1,
        default_args=_DEFAULT_ARGS,
        on_failure_callback=partial(run_failed, dataset, False),
        params={name: _param(schema) for name, schema in declared.items()},
        doc_md=module.__doc__,
        tags={"waypost", module.__name__.split(".")[1]} - {"orchestration"},
    ) as dag:
        module.graph(dataset)
    return dag


def end_after(last_tasks: Any, dataset: Dataset) -> None:
    @step(dataset, trigger_rule=ANY_PATH)
    def export_statistics(work: Work) -> None:
        work.dataset.export(work.connection, work.home)

    def forget_events(context: Any) -> None:
        """Only now, so that a kill repeats an event rather than losing it."""
        with waypost_database().connect() as connection:
            publishing.forget_events(connection, dataset.name, context["outlet_events"][outlets[0]].extra["event"])

    # Airflow wants every asset's name unique, and an input may be called as a dataset is.
    taken = {other.name for other in datasets.all_in(dataset.config)}
    inlets = [_asset(key) for key in dataset.input_assets if key not in taken]
    outlets = [Asset(name=name, uri=uri, group="waypost") for name, uri in dataset.airflow_assets.items()]

    @step(dataset, inlets=inlets, outlets=outlets, on_success_callback=[forget_events])
    def announce(work: Work) -> None:
        """Succeeds, and so makes an asset event, only if there is news."""
        runs.end(work.connection, work.key, "succeeded")
        health.announce_changes(work.connection, work.home, [work.dataset])
        deliver_alerts(work.connection)
        if not (due := publishing.due_events(work.connection, dataset.name)):
            raise AirflowSkipException("Nothing new was published.")
        for outlet in outlets:
            work.context["outlet_events"][outlet].extra = due[-1]

    @step(dataset, minutes=120, is_teardown=True)
    def clean_up(work: Work) -> list[int]:
        return retention.retire(work.connection, work.home, work.dataset)

    last_tasks = last_tasks >> export_statistics() if dataset.layout else last_tasks
    # As a teardown it runs after a failure too, without turning the run green.
    last_tasks >> announce() >> clean_up().as_teardown()


def _asset(key: str) -> Asset:
    return Asset(name=key, uri=f"waypost://assets/{key}", group="waypost")


def _param(schema: dict[str, Any]) -> Param:
    types = [one["type"] for one in schema["anyOf"]] if "anyOf" in schema else schema["type"]
    return Param(schema["default"], type=types, description=schema["description"])
