"""Each job's freshness and last outcome."""

from fastapi import APIRouter, Request, Response

from waypost.config.wiring import JOB_DAGS
from waypost.console import resources
from waypost.console.dag_runs import dag_states
from waypost.console.rendering import page
from waypost.registry import alerts
from waypost.stats.values import lookup
from waypost.status import read_status
from waypost.store.database import is_locked

router = APIRouter()


@router.get("/")
def overview(request: Request) -> Response:
    config, stats = resources.config_or_problem()[0], resources.stats()
    with resources.reading() as connection:
        return page(
            request,
            "overview",
            status=read_status(connection, config),
            dags=dag_states(connection, list(JOB_DAGS)),
            has_host=is_locked(connection, "host"),
            alerts=alerts.recent(connection, 8),
            match_rate=lookup(stats, "summary.match_rate_percent"),
            with_problems=lookup(stats, "problems.stops_with_problems"),
        )
