"""`/waypost/metrics`: what the pages show, for Prometheus."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from waypost.config.wiring import JOB_DAGS
from waypost.console import access, resources
from waypost.console.dag_runs import DagState, dag_states
from waypost.places import reporting
from waypost.registry import alerts
from waypost.stats.stops_sections import CHANGES, PRIORITIES, PROBLEM_TYPES
from waypost.stats.values import lookup
from waypost.status import read_status
from waypost.store.database import is_locked

router = APIRouter(dependencies=[Depends(access.may_scrape)])

HELP = {
    "config_valid": "Whether waypost.toml can be read.",
    "host_up": "Whether a registry host leads.",
    "alerts_pending": "Alerts that the webhook has not taken yet.",
    "published_timestamp_seconds": "When the served generation was published.",
    "dag_paused": "Whether the DAG is paused.",
    "dag_last_run_succeeded": "Whether the DAG's last finished run succeeded.",
    "dag_last_run_timestamp_seconds": "When that run ended.",
    "stops_run_info": "The run type of the served stops, and its reason.",
    "stops_platforms": "Official platforms.",
    "stops_match_ratio": "The share of platforms that are matched.",
    "stops_problems": "Open problems.",
    "stops_changes": "Differences from the previous run.",
    "places_release_info": "The served release, and how it was applied.",
    "places_lag_days": "The age of the served release.",
    "places_rows": "Served places.",
    "places_changes": "Differences from the predecessor.",
    "places_derived_rows": "Derived rows that the last refresh recomputed or kept.",
    "places_checkpoints": "The partitions and units of an unfinished refresh, all and done.",
    "places_storage_bytes": "A table with its indexes, in all kept generations.",
    "asset_stale": "Whether the asset is stale.",
    "asset_versions": "Kept versions.",
    "asset_size_bytes": "The size of the latest version.",
    "asset_last_success_timestamp_seconds": "The last good fetch or push.",
    "asset_header_age_seconds": "The age of the latest realtime header.",
    "pipeline_window_open": "Whether arrivals are waiting for a run.",
    "pipeline_last_run_failed": "Whether the pipeline's latest run failed.",
    "pipeline_last_run_timestamp_seconds": "When that run began.",
}


class _Gauges:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.known: dict[str, Gauge] = {}

    def __call__(self, name: str, value: float | datetime | str | None, /, **labels: object) -> None:
        """An unknown value is left out. A time may be given as ISO text."""
        if value is None:
            return
        if name not in self.known:
            self.known[name] = Gauge(f"waypost_{name}", HELP[name], list(labels), registry=self.registry)
        value = datetime.fromisoformat(value) if isinstance(value, str) else value
        gauge = self.known[name].labels(*(label or "" for label in labels.values())) if labels else self.known[name]
        gauge.set(value.timestamp() if isinstance(value, datetime) else value)


@router.get("/metrics")
def metrics() -> Response:
    put, (config, problem) = _Gauges(), resources.config_or_problem()
    put("config_valid", not problem)
    with resources.reading() as connection:
        status = read_status(connection, config)
        put("host_up", is_locked(connection, "host"))
        put("alerts_pending", alerts.count_pending(connection))
        for dag in dag_states(connection, [*JOB_DAGS, *config.wiring.dag_ids]).values():
            _dag(put, dag)
        for table, size in reporting.stored_bytes(connection).items():
            put("places_storage_bytes", size, table=table)
        progress = reporting.progress(connection)
    for kind in ("partitions", "partitions_done", "units", "units_done"):
        put("places_checkpoints", lookup(progress, kind), kind=kind)
    if status["stops"]:
        _stops(put, status["stops"], resources.stats())
    if status["places"]:
        _places(put, status["places"])
    _registry(put, status)
    return Response(generate_latest(put.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _dag(put: _Gauges, dag: DagState) -> None:
    put("dag_paused", dag.is_paused, dag=dag.dag_id)
    if dag.last:
        put("dag_last_run_succeeded", dag.last.succeeded, dag=dag.dag_id)
        put("dag_last_run_timestamp_seconds", dag.last.ended_at, dag=dag.dag_id)


def _stops(put: _Gauges, stops: dict[str, Any], stats: dict[str, Any]) -> None:
    put("published_timestamp_seconds", stops["published_at"], dataset="stops")
    put("stops_run_info", 1, run_type=stops["run_type"], reason=stops["reason"])
    platforms, matched = (lookup(stats, f"summary.{key}") for key in ("atlas_platforms", "distinct_matched_atlas"))
    put("stops_platforms", platforms)
    put("stops_match_ratio", matched / platforms if platforms and matched is not None else None)
    for priority in PRIORITIES:
        for kind in PROBLEM_TYPES:
            put(
                "stops_problems", lookup(stats, f"problems.by_priority.{priority}.{kind}"), type=kind, priority=priority
            )
    for kind in CHANGES:
        put("stops_changes", lookup(stats, f"changes.{kind}"), kind=kind)


def _places(put: _Gauges, places: dict[str, Any]) -> None:
    put("published_timestamp_seconds", places["published_at"], dataset="places")
    put("places_release_info", 1, **{key: places[key] for key in ("release", "predecessor", "mode", "fallback_reason")})
    put("places_lag_days", places["lag_days"])
    put("places_rows", places["row_count"])
    for kind in ("added", "changed", "removed", "repaired"):
        put("places_changes", places[kind], kind=kind)
    for kind, tally in places["derived"].items():
        for outcome, rows in tally.items():
            put("places_derived_rows", rows, kind=kind, outcome=outcome)


def _registry(put: _Gauges, status: dict[str, Any]) -> None:
    for key, asset in status["assets"].items():
        put("asset_stale", asset["stale"], asset=key)
        put("asset_versions", asset["versions"], asset=key)
        put("asset_size_bytes", asset["size"], asset=key)
        put("asset_last_success_timestamp_seconds", asset["last_success_at"], asset=key)
        put("asset_header_age_seconds", asset["header_age_seconds"], asset=key)
    for name, pipeline in status["pipelines"].items():
        put("pipeline_window_open", pipeline["window_open"], pipeline=name)
        if last := pipeline["last_run"]:
            put("pipeline_last_run_failed", last["state"] == "failed", pipeline=name)
            put("pipeline_last_run_timestamp_seconds", last["started_at"], pipeline=name)
