"""The graph of a dataset that follows its assets."""

from typing import Any

from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.following import FollowerOptions
from waypost.lifecycle.planning import Idle
from waypost.orchestration.dags import end_after
from waypost.orchestration.tasks import Work, fetch_minutes, step


def follower_graph(dataset: Dataset, runs: Any, last_task: str) -> None:
    """`runs` is the kind's module with `plan` and `build_and_publish`."""

    @step(dataset, fetch_minutes(dataset))
    def fetch_inputs(work: Work) -> None:
        with work.registry() as registry:
            work.dataset.fetch_inputs(registry, work.options(FollowerOptions).fetch)

    @step(dataset)
    def plan(work: Work) -> int | str:
        """The generation, or why there is none."""
        # A new deployment's schedule fires at once, while the pipeline that it follows is still at work.
        because = work.context["dag_run"].run_type == "scheduled" and work.dataset.waits_because(work.connection)
        planned = Idle("waiting", because) if because else runs.plan(work.connection, work.dataset, work.key.run_id)
        return str(work.rests(planned)["reason"]) if isinstance(planned, Idle) else int(planned.id)

    @step(dataset, minutes=60, task_id=last_task)
    def build_and_publish(work: Work, generation: int | str) -> None:
        if not isinstance(generation, str):
            runs.build_and_publish(work.draft(Draft, generation), work.dataset)

    end_after(build_and_publish(fetch_inputs() >> plan()), dataset)
