"""What a DAG run asks for."""

from datetime import date
from typing import NoReturn, TypeVar

from airflow.sdk import get_current_context
from airflow.sdk.api.client import ServerResponseError
from airflow.sdk.exceptions import AirflowRuntimeError, AirflowSkipException
from pydantic import BaseModel, ValidationError

from waypost import clock
from waypost.config import describe_invalid
from waypost.errors import RefusedError

Model = TypeVar("Model", bound=BaseModel)


def run_id() -> str:
    return get_current_context()["dag_run"].run_id


def is_running(other_run_id: str) -> bool:
    """Whether another run of this DAG is at work. One that Airflow does not know is not."""
    instance = get_current_context()["ti"]
    try:
        return instance.get_dagrun_state(instance.dag_id, other_run_id) == "running"
    except (AirflowRuntimeError, ServerResponseError) as error:
        if "not_found" not in str(getattr(error, "detail", "")) + str(error):
            raise
        return False


def refuse_unconfigured(message: str) -> NoReturn:
    """A job that nobody set up should not fail every day, but whoever asks for it is told."""
    raise AirflowSkipException(message) if is_scheduled() else RefusedError(message)


def is_scheduled() -> bool:
    return bool(get_current_context()["dag_run"].run_type == "scheduled")


def run_options(model: type[Model]) -> Model:
    """The run's params and conf. Airflow lets a misspelt conf key pass; this does not."""
    context = get_current_context()
    try:
        return model.model_validate({**context["params"], **(context["dag_run"].conf or {})})
    except ValidationError as error:
        known = ", ".join(model.model_fields) or "none"
        raise RefusedError(f"The run's conf is wrong: {describe_invalid(error)}. Its keys are {known}.") from None


def past_day() -> date | None:
    """The day that the run is for: that of a backfill, or of a manual run given an earlier day than its own."""
    run = get_current_context()["dag_run"]
    if run.logical_date is None or is_scheduled():
        return None
    day = clock.day_of(run.logical_date)
    return day if run.run_type == "backfill" or day < clock.day_of(run.run_after) else None
