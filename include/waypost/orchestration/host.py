"""The registry host, joined to Airflow: its connections, and the DAGs of the schedule pipelines."""

from contextlib import suppress

from airflow.api.common.trigger_dag import trigger_dag
from airflow.exceptions import DagRunAlreadyExists
from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from airflow.utils.state import State
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import func, select

from waypost import clock
from waypost.config.wiring import dag_id
from waypost.feeds.realtime import run_if_due
from waypost.orchestration.connections import feed_secrets, send_alert, waypost_database
from waypost.paths import Home, config_path
from waypost.registry.host import Host, Services


class AirflowScheduler:
    """It writes to Airflow's database, so a run is queued even while the API server and scheduler are down."""

    def is_busy(self, pipeline: str) -> bool:
        unfinished = DagRun.state.in_(State.unfinished_dr_states)
        with create_session(scoped=False) as session:
            return bool(session.scalar(select(func.count()).where(DagRun.dag_id == dag_id(pipeline), unfinished)))

    def past_tries(self, pipeline: str, window: int) -> tuple[int, float]:
        of_window = DagRun.run_id.startswith(f"window__{window}.", autoescape=True)
        query = select(func.count(), func.max(DagRun.end_date)).where(DagRun.dag_id == dag_id(pipeline), of_window)
        with create_session(scoped=False) as session:
            tries, ended = session.execute(query).one()
        return tries, (clock.now() - ended).total_seconds() if ended else 0

    def trigger(self, pipeline: str, window: int, attempt: int) -> None:
        with suppress(DagRunAlreadyExists):
            trigger_dag(
                dag_id(pipeline),
                run_id=f"window__{window}.{attempt}",
                conf={"fetch": False},
                triggered_by=DagRunTriggeredByType.ASSET,
            )


def airflow_host() -> Host:
    services = Services(feed_secrets, AirflowScheduler(), send_alert, run_if_due)
    return Host(waypost_database(), Home.from_environment(), config_path(), services)
