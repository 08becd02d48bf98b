"""What Airflow knows of each DAG's latest runs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from airflow.utils.state import State
from sqlalchemy import select
from sqlalchemy.orm import Session

from waypost.registry import alerts
from waypost.store.database import Connection

# The task and the XCom that hold the branch which a run took.
_PLANS = {"stops_refresh": ("choose_run_type", "plan"), "places_refresh": ("preflight", "return_value")}


@dataclass(frozen=True)
class Outcome:
    run_id: str
    succeeded: bool
    ended_at: datetime | None
    plan: dict[str, Any] | None
    failure: str | None


@dataclass(frozen=True)
class DagState:
    dag_id: str
    is_paused: bool
    next_run_at: datetime | None
    # The state of a run that has not ended.
    activity: str | None
    last: Outcome | None


def dag_states(connection: Connection, dag_ids: list[str]) -> dict[str, DagState]:
    """Without the DAGs that Airflow has not found yet."""
    with create_session(scoped=False) as session:
        dags = session.scalars(select(DagModel).where(DagModel.dag_id.in_(dag_ids)).order_by(DagModel.dag_id)).all()
        return {dag.dag_id: _state(session, connection, dag) for dag in dags}


def _state(session: Session, connection: Connection, dag: DagModel) -> DagState:
    of_dag = DagRun.dag_id == dag.dag_id
    activity = session.scalar(select(DagRun.state).where(of_dag, DagRun.state.in_(State.unfinished_dr_states)).limit(1))
    ended = select(DagRun.run_id, DagRun.state, DagRun.end_date, DagRun.clear_number)
    ended = ended.where(of_dag, DagRun.state.in_(State.finished_dr_states)).order_by(
        DagRun.end_date.desc().nulls_last()
    )
    last = None
    if row := session.execute(ended.limit(1)).first():
        run_id, state, ended_at, clear_number = row
        failure = alerts.text_of(connection, alerts.failure_key(dag.dag_id, run_id, clear_number))
        last = Outcome(run_id, state == "success", ended_at, _plan(session, dag.dag_id, run_id), failure)
    return DagState(dag.dag_id, dag.is_paused, dag.next_dagrun_create_after, activity, last)


def _plan(session: Session, dag_id: str, run_id: str) -> dict[str, Any] | None:
    if dag_id not in _PLANS:
        return None
    task_id, key = _PLANS[dag_id]
    stored = session.scalars(XComModel.get_many(run_id=run_id, dag_ids=dag_id, task_ids=task_id, key=key)).first()
    return XComModel.deserialize_value_primitives(stored) if stored else None
