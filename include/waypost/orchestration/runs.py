"""What a DAG run asks for."""

from datetime import date
from typing import TypeVar

from airflow.sdk import get_current_context
from pydantic import BaseModel, ValidationError

from waypost import clock
from waypost.config import describe_invalid
from waypost.errors import RefusedError

Model = TypeVar("Model", bound=BaseModel)


def run_id() -> str:
    return get_current_context()["dag_run"].run_id


def is_scheduled() -> bool:
    return bool(get_current_context()["dag_run"].run_type == "scheduled")


def run_options(model: type[Model]) -> Model:
    """The run's params and conf. Airflow lets a misspelt conf key pass; this does not."""
    context = get_current_context()
    try:
        return model.model_validate({**context["params"], **(context["dag_run"].conf or {})})
    except ValidationError as error:
        known = ", ".join(model.model_fields)
        raise RefusedError(f"The run's conf is wrong: {describe_invalid(error)}. Its keys are {known}.") from None


def past_day() -> date | None:
    """The day to replay: that of a backfill, or of a manual run given an earlier day than its own."""
    run = get_current_context()["dag_run"]
    if run.logical_date is None or is_scheduled():
        return None
    day = clock.day_of(run.logical_date)
    return day if run.run_type == "backfill" or day < clock.day_of(run.run_after) else None
