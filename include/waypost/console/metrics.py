"""`/waypost/metrics`: what the pages show, for Prometheus."""

from datetime import datetime
from functools import partial
from typing import Any

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from waypost.lifecycle import datasets
from waypost.lifecycle.health import STATES
from waypost.lifecycle.status import details_of
from waypost.lifecycle.survey import Survey
from waypost.registry import alerts
from waypost.store.database import is_locked
from waypost.web import access, resources

router = APIRouter(dependencies=[Depends(access.may_scrape)])

_OF_ASSETS = {
    "stale": ("asset_stale", "Whether the asset is stale."),
    "versions": ("asset_versions", "Kept versions."),
    "size": ("asset_size_bytes", "The size of the latest version."),
    "last_success_at": ("asset_last_success_timestamp_seconds", "The last good fetch or push."),
    "header_age_seconds": ("asset_header_age_seconds", "The age of the latest realtime header."),
}


class _Gauges:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.known: dict[str, Gauge] = {}

    def __call__(self, name: str, meaning: str, value: Any, /, **labels: object) -> None:
        """An unknown value is left out. A time may be given as ISO text."""
        if value is None:
            return
        if name not in self.known:
            self.known[name] = Gauge(f"waypost_{name}", meaning, list(labels), registry=self.registry)
        value = datetime.fromisoformat(value) if isinstance(value, str) else value
        gauge = self.known[name].labels(*(label or "" for label in labels.values())) if labels else self.known[name]
        gauge.set(value.timestamp() if isinstance(value, datetime) else value)


@router.get("/metrics")
def metrics() -> Response:
    put, (config, problem), stats = _Gauges(), resources.config_or_problem(), resources.stats()
    put("config_valid", "Whether waypost.toml can be read.", not problem)
    with resources.with_status() as (connection, status):
        put("host_up", "Whether a registry host leads.", is_locked(connection, "host"))
        put("alerts_pending", "Alerts that the webhook has not taken yet.", alerts.count_pending(connection))
        survey = Survey(connection, config)
        for dag in (dataset.dag_id for dataset in datasets.with_dags(config)):
            found, last = survey.dags.get(dag), survey.last_runs.get(dag)
            put("dag_paused", "Whether the DAG is paused.", found and found.is_paused, dag=dag)
            is_green = last and last.state in ("succeeded", "approved")
            put("dag_last_run_succeeded", "Whether its last finished run did.", is_green, dag=dag)
            put("dag_last_run_timestamp_seconds", "When that run ended.", last and last.finished_at, dag=dag)
        for dataset in datasets.all_in(config):
            dataset.gauges(put, connection, details_of(status, dataset), stats)
    for name, told in status["datasets"].items():
        own = partial(put, dataset=name)
        own("published_timestamp_seconds", "When the served generation was published.", told["published_at"])
        own("dataset_findings", "Those of the held generation, or else the served one.", len(told["findings"]))
        for state in STATES:
            own("dataset_state", "1 for the state that `status` shows.", state == told["state"], state=state)
    for key, asset in status["assets"].items():
        for field, described in _OF_ASSETS.items():
            put(*described, asset[field], asset=key)
    return Response(generate_latest(put.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
