"""A run of any dataset: its plan, and then its result built, checked and published. None of it needs Airflow."""

from waypost import clock
from waypost.config.wiring import window_of
from waypost.errors import HeldError
from waypost.lifecycle import checks, generations, runs
from waypost.lifecycle.actions import Actor
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Idle, Request
from waypost.lifecycle.publishing import approve, conclude, held_because
from waypost.registry import alerts, windows


def plan(dataset: Dataset, request: Request) -> Generation | Idle:
    """The generation that a run goes on with, or why it has none. Either is noted in the run's record."""
    # Before the inputs are read, so that whatever comes later gets a run of its own. A pipeline covers what it read.
    if not request.past_day:
        windows.cover_all(request.connection, window_of(dataset.name))
    planned = dataset.plan(request)
    if isinstance(planned, Idle):
        rest(dataset, request, planned)
    else:
        runs.note_generation(request.connection, runs.Key(dataset.dag_id, request.run_id), planned.id)
    return planned


def rest(dataset: Dataset, request: Request, idle: Idle) -> None:
    generations.update_head(request.connection, dataset.name, confirmed_at=clock.now())
    key = runs.Key(dataset.dag_id, request.run_id)
    runs.note_generation(request.connection, key, None)
    runs.note_branch(request.connection, key, runs.UP_TO_DATE, idle.reason, idle.explanation)


def build_and_publish(dataset: Dataset, draft: Draft, is_waived: bool = False) -> None:
    """Raises HeldError for a result that is held. Calling it again for one that is published changes nothing."""
    with draft.database.connect() as connection:
        if draft.is_building:
            built = dataset.build(connection, draft)
            with dataset.concluding(connection, draft, built) as is_new:
                if is_new:
                    conclude(connection, draft.home, dataset, draft.generation, built.record, built.findings, is_waived)
        elif draft.generation.state == "held" and is_waived:
            approve(connection, draft.home, dataset, draft.id, Actor("A run that waives the check"), cause="run")
        generation = generations.get(connection, draft.id)
        dataset.concluded(connection, draft.home, generation)
        if generation.state == "held":
            errors = checks.errors_of(connection, draft.id)
            runs.note_hold(connection, dataset.dag_id, draft.id, errors)
            raise HeldError(held_because(dataset.name, errors))
        if fallback := dataset.fallback(generation):
            text = f"{dataset.dag_id} fell back to {fallback}"
            alerts.add(connection, "fallback", dataset.dag_id, text, f"fallback:{draft.id}")
