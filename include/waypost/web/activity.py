"""A dataset's current run, as far as it has come, and the tasks that went wrong in any run."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from waypost.lifecycle import runs
from waypost.orchestration import airflow_internals
from waypost.store.database import Connection

_ENDED = ("success", "skipped", "failed", "upstream_failed", "removed")
_CAUSES = {"manual": "Started by hand", "scheduled": "Started by the schedule", "backfill": "Part of a backfill"}


@dataclass(frozen=True)
class Task:
    id: str
    map_index: int
    state: str | None
    try_number: int

    @property
    def name(self) -> str:
        return self.id if self.map_index < 0 else f"{self.id}[{self.map_index}]"

    @property
    def path(self) -> str:
        """The path of its log, under its run's page in Airflow."""
        # Airflow already counts the try that is waited for, which has no log yet.
        failed_try = f"?try_number={self.try_number - 1}" if self.state == "up_for_retry" else ""
        mapped = f"/mapped/{self.map_index}" if self.map_index >= 0 else ""
        return f"tasks/{self.id}{mapped}{failed_try}"


@dataclass(frozen=True)
class Tasks:
    all: list[Task]

    @property
    def ended(self) -> int:
        return sum(task.state in _ENDED for task in self.all)

    def which(self, *states: str) -> list[Task]:
        return [task for task in self.all if task.state in states]


@dataclass(frozen=True)
class Activity:
    run_id: str
    is_queued: bool
    cause: str
    since: datetime
    tasks: Tasks
    # What its tasks have noted, once one has begun.
    noted: runs.Run | None
    waiting_behind: int
    lacks_scheduler: bool


def current_run(connection: Connection, dag_id: str) -> Activity | None:
    if not (unfinished := airflow_internals.unfinished_runs(dag_id)):
        return None
    run_id, state, run_type, since = unfinished[0]
    is_queued = state == "queued"
    return Activity(
        run_id=run_id,
        is_queued=is_queued,
        cause="Started by a new input or a decision"
        if run_id.startswith("window__")
        else _CAUSES.get(run_type, "Started by Airflow"),
        since=since,
        tasks=tasks_by_run(dag_id, [run_id])[run_id],
        noted=None if is_queued else runs.get(connection, dag_id, run_id),
        waiting_behind=len(unfinished) - 1,
        lacks_scheduler=is_queued and not airflow_internals.has_scheduler(),
    )


def tasks_by_run(dag_id: str, run_ids: Collection[str]) -> dict[str, Tasks]:
    found: dict[str, list[Task]] = defaultdict(list)
    for run_id, *task in airflow_internals.tasks_of(dag_id, run_ids) if run_ids else ():
        found[run_id].append(Task(*task))
    return {run_id: Tasks(found[run_id]) for run_id in run_ids}
