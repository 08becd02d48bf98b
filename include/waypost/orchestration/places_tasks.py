"""The tasks of `places_refresh`: each hands the run's settings to the job."""

import logging
from dataclasses import asdict
from typing import Any

from airflow.sdk import get_current_context

from waypost.config import PlacesConfig, load_config
from waypost.errors import RefusedError
from waypost.orchestration import alerting
from waypost.orchestration.connections import task_registry, waypost_database
from waypost.orchestration.runs import is_running, past_day, refuse_unconfigured, run_id, run_options
from waypost.paths import Home, config_path
from waypost.places import discovery, preflight, reporting, retention
from waypost.places.contract import Contract
from waypost.places.derived import osm_features
from waypost.places.discovery import NothingToDo, Options, Target
from waypost.places.refresh import Refresh
from waypost.places.tables import show_added_columns
from waypost.store import generations, leases
from waypost.store.migrations import is_initialised
from waypost.store.ownership import open_store

log = logging.getLogger(__name__)

Receipt = dict[str, Any]


def discover() -> Receipt:
    options, config = run_options(Options), _config()
    with waypost_database().connect() as connection:
        open_store(connection, Home.from_environment())
        head = generations.head(connection, "places").generation
    found = discovery.discover(config, options, past_day(), head.record["release"] if head else None)
    log.info("%s", found.release if isinstance(found, Target) else found.explanation)
    # Not the location, which may carry a signature.
    return {"release": found.release} if isinstance(found, Target) else {"release": None, **asdict(found)}


def fetch_osm() -> str | None:
    if key := _config().osm:
        with task_registry() as registry:
            return osm_features.fetch(registry, key)
    return None


def has_turn() -> bool:
    with waypost_database().connect() as connection:
        holder = leases.claim(connection, "places", run_id(), is_running)
    if holder != run_id():
        log.info("Waiting for the run %s to end.", holder)
    return holder == run_id()


def plan(discovered: Receipt) -> Receipt:
    if not discovered["release"]:
        return {"mode": "up_to_date", **discovered}
    options, config = run_options(Options), _config()
    target = discovery.locate(config, discovered["release"])
    with waypost_database().connect() as connection:
        planned = preflight.plan(connection, Home.from_environment(), config, options, target, run_id())
    if isinstance(planned, NothingToDo):
        return {"mode": "up_to_date", **asdict(planned)}
    contract = Contract.of(planned)
    reasons = {"reason": contract.fallback_reason, "explanation": contract.explanation}
    return {"mode": contract.mode, "generation": planned.id, **reasons}


def choose_mode(planned: Receipt) -> str:
    log.info(
        "%s%s: %s", planned["mode"], f" ({planned['reason']})" if planned["reason"] else "", planned["explanation"]
    )
    return str(planned["mode"])


def planned() -> Refresh:
    receipt = get_current_context()["ti"].xcom_pull(task_ids="preflight")
    if not receipt or "generation" not in receipt:
        raise RefusedError("This run has no plan. Clear preflight with its downstream tasks.")
    return Refresh(waypost_database(), Home.from_environment(), receipt["generation"])


def publish() -> None:
    refresh = planned()
    contract = refresh.publish()
    alerting.fell_back(
        "places_refresh", refresh.generation_id, "a snapshot", contract.fallback_reason, contract.explanation
    )


def apply_retention() -> Receipt:
    with waypost_database().connect() as connection:
        dropped = retention.clean_up(connection, Home.from_environment(), _config().keep_releases)
        if head := generations.head(connection, "places").generation:
            # In case a reader was in the way when it was published.
            show_added_columns(connection, Contract.of(head).added_columns)
        return {"dropped_generations": dropped, "purged_rows": retention.purge_closed_rows(connection)}


def export_statistics() -> None:
    with waypost_database().connect() as connection:
        reporting.export_statistics(connection, Home.from_environment())


def clean_up() -> None:
    if config := load_config(config_path()).places:
        with waypost_database().connect() as connection:
            if is_initialised(connection):
                retention.clean_up(connection, Home.from_environment(), config.keep_releases)


def _config() -> PlacesConfig:
    return load_config(config_path()).places or refuse_unconfigured(f"{config_path()} has no [places] section.")
