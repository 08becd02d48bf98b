"""The tasks of the `feed_<pipeline>` DAGs."""

import logging
from dataclasses import replace

from airflow.sdk import get_current_context
from pydantic import BaseModel, ConfigDict

from waypost.errors import RefusedError
from waypost.feeds import fetching
from waypost.feeds.schedule import run_schedule
from waypost.orchestration.connections import task_registry
from waypost.orchestration.runs import run_id, run_options
from waypost.registry import runs
from waypost.registry.context import Registry

log = logging.getLogger(__name__)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    fetch: bool = True


def fetch_inputs(pipeline: str) -> dict[str, str]:
    if not run_options(Options).fetch:
        log.info("This run uses the versions that are held.")
        return {}
    with task_registry() as registry:
        _require_configured(registry, pipeline)
        return fetching.fetch_inputs(registry, pipeline)


def take_snapshot(pipeline: str) -> int | None:
    with task_registry() as registry, registry.connect() as connection:
        _require_configured(registry, pipeline)
        run = runs.take_snapshot(connection, registry.config, pipeline)
        runs.require_ready(registry.config, run)
        for slot, versions in run.slots.items():
            log.info("%s: %s", slot, ", ".join(f"{key} at version {held or 'none'}" for key, held in versions.items()))
        return runs.begin(connection, replace(run, dag_run_id=run_id())).id


def build_and_publish() -> dict[str, int]:
    snapshot = get_current_context()["ti"].xcom_pull(task_ids="take_snapshot")
    if snapshot is None:
        raise RefusedError("This run has no snapshot. Clear take_snapshot with its downstream tasks.")
    with task_registry() as registry, registry.connect() as connection:
        run = runs.get(connection, snapshot)
        _require_configured(registry, run.pipeline)
        outputs = run_schedule(registry, connection, run).outputs
    for key, version in outputs.items():
        log.info("%s is at version %d", key, version)
    return outputs


def _require_configured(registry: Registry, pipeline: str) -> None:
    if pipeline not in registry.config.pipelines:
        raise RefusedError(f"The pipeline {pipeline} is no longer in the configuration.")
