"""The tasks of `stops_refresh`: each hands the run's settings to the job."""

import logging
import os

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from waypost import clock
from waypost.config import Config, load_config
from waypost.errors import RefusedError
from waypost.orchestration import alerting
from waypost.orchestration.connections import task_registry, waypost_database
from waypost.orchestration.runs import past_day, refuse_unconfigured, run_id, run_options
from waypost.paths import Home, config_path
from waypost.stops import planning, reporting, sources
from waypost.stops.record import Record
from waypost.stops.refresh import Refresh, retire_old
from waypost.store.ownership import open_store

log = logging.getLogger(__name__)


def start() -> bool:
    """Check the conf and the configuration, and migrate. True for a refresh, false for a replay."""
    _options()
    if missing := _config().missing_stops_assets:
        refuse_unconfigured(f"{config_path()} does not set up the stops job: it lacks the assets {', '.join(missing)}.")
    with waypost_database().connect() as connection:
        open_store(connection, Home.from_environment())
    return past_day() is None


def fetch(role: str) -> str:
    options = _options()
    with task_registry() as registry:
        return sources.fetch_source(registry, role, options.force_download, options.allow_shrink)


def choose_run_type() -> str:
    with waypost_database().connect() as connection:
        generation = planning.plan(connection, Home.from_environment(), _config(), _options(), run_id(), clock.today())
    record = Record.of(generation)
    log.info("%s (%s): %s", record.run_type, record.reason, record.explanation)
    receipt = {"generation": generation.id, "run_type": record.run_type, "reason": record.reason}
    receipt["explanation"] = record.explanation
    get_current_context()["ti"].xcom_push("plan", receipt)
    return record.run_type


def planned() -> Refresh:
    return Refresh(waypost_database(), Home.from_environment(), _generation_id())


def publish() -> None:
    refresh = planned()
    record = refresh.publish()
    if record.reason in planning.DAMAGE_REASONS:
        alerting.fell_back("stops_refresh", refresh.generation_id, record.run_type, record.reason, record.explanation)


def retire() -> list[int]:
    return retire_old(waypost_database(), Home.from_environment())


def export_statistics() -> None:
    with waypost_database().connect() as connection:
        reporting.export_statistics(connection, Home.from_environment(), _generation_id())


def replay() -> None:
    day = past_day() or clock.today()
    with waypost_database().connect() as connection:
        if not reporting.replay(connection, Home.from_environment(), _config(), run_id(), day):
            raise AirflowSkipException(f"The sources were not yet held on {day}.")


def _config() -> Config:
    return load_config(config_path())


def _options() -> planning.Options:
    options = run_options(planning.Options)
    forced = os.environ.get("PIPELINE_FORCE_FULL_REFRESH", "").strip().lower() in ("1", "true", "yes")
    return options.model_copy(update={"force_full_refresh": True}) if forced else options


def _generation_id() -> int:
    receipt = get_current_context()["ti"].xcom_pull(task_ids="choose_run_type", key="plan")
    if not receipt:
        raise RefusedError("This run has no plan. Clear choose_run_type with its downstream tasks.")
    return int(receipt["generation"])
