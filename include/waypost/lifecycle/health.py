"""A dataset's state and its reasons, the same for `status`, alerts, metrics and the console."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from waypost.config import Config
from waypost.lifecycle import datasets, expiry, runs, withdrawals
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.generations import Generation, Head
from waypost.lifecycle.planning import standing
from waypost.lifecycle.survey import Survey
from waypost.paths import Home
from waypost.registry import alerts
from waypost.registry.health import ENDED, ended_because
from waypost.store.database import Connection

# Of several that apply, the first is the state.
STATES = ("held", "paused", "running", "failed", "pinned", "rolled_back", "rejected", "empty", "stale", "fresh")
_MOST_URGENT_FIRST = (
    "held",
    "failed",
    "stale",
    "paused",
    "pinned",
    "rolled_back",
    "rejected",
    "empty",
    "running",
    "fresh",
)
_EMPTY = "Nothing is published yet."


@dataclass(frozen=True)
class Health:
    head: Head = field(default_factory=Head)
    held: Generation | None = None
    dag: runs.Dag | None = None
    last_run: runs.Run | None = None
    by_state: dict[str, list[str]] = field(default_factory=lambda: {"empty": [_EMPTY]})

    @property
    def state(self) -> str:
        return next((state for state in STATES if self.by_state.get(state)), "fresh")

    def reasons(self, states: Iterable[str] = STATES) -> list[str]:
        return [reason for state in states for reason in self.by_state.get(state, ())]

    @property
    def behind_because(self) -> list[str]:
        """Why what is served may lag behind the sources, without anyone having meant it to."""
        return self.reasons(("held", "paused", "failed", "stale"))


def by_urgency(state: str) -> int:
    return _MOST_URGENT_FIRST.index(state)


def health_of(survey: Survey, dataset: Dataset, stale_assets: Mapping[str, str]) -> Health:
    name, last = dataset.name, dataset.last_run(survey)
    head, held, dag, running = Head(), None, None, []
    if dataset.has_dag:
        head, held = survey.heads[name], survey.held.get(name)
        dag, running = survey.dags.get(dataset.dag_id), survey.running[dataset.dag_id]
    # An approval or a rollback is the answer to whatever failed before it.
    is_answered = last and last.finished_at and head.confirmed_at and last.finished_at < head.confirmed_at
    timetables = survey.timetables[name]
    # The latest version may be a correction to a period that has ended, while an earlier one has the next.
    runs_on = {
        one.asset
        for one in timetables
        if one.id != survey.latest_numbers.get(one.asset) and not ended_because(one.facts)
    }
    stale = [
        f"Its input {key} is stale. {stale_assets[key]}"
        for key in dataset.input_assets
        if key in stale_assets and not (key in runs_on and stale_assets[key].startswith(ENDED))
    ]
    told = [
        one
        for one in timetables
        if one.asset in dataset.input_assets and stale_assets.get(one.asset) == ended_because(one.facts)
    ]
    overdue = [dataset.overdue_because(survey), *expiry.ended_because(timetables, told)]
    by_state = {
        "held": [finding.message for finding in survey.findings[name] if held and finding.level == "error"],
        "paused": [_paused(dataset)] if dag and dag.is_paused else [],
        "running": [
            f"The run {run.run_id} " + (f"is to be retried: it {run.error}" if run.error else "is under way.")
            for run in running
        ],
        "failed": [f"Its last run {last.error}"] if last and last.state == "failed" and not is_answered else [],
        **{state: [way_forward] for state, way_forward in standing(name, head).items()},
        "empty": [_EMPTY] if dataset.is_empty(survey) else [],
        "stale": [*_lagging(survey, dataset, head), *filter(None, overdue), *stale],
    }
    return Health(head, held, dag, last, by_state)


def announce_changes(connection: Connection, home: Home, config: Config, only: Dataset | None = None) -> None:
    """Alert once when a dataset is paused or overdue, and once when that ends. A stale input has its own alert."""
    every = [only] if only else datasets.all_in(config)
    survey = Survey(connection, config, every)
    watched = [dataset for dataset in every if dataset.has_dag and not dataset.unconfigured_because]
    timetables = {
        dataset.name: [expiry.dated(connection, home, config, one) for one in survey.timetables[dataset.name]]
        for dataset in watched
    }
    expiry.warn_ahead(connection, timetables, survey.heads)
    for dataset in watched:
        dag, name = survey.dags.get(dataset.dag_id), dataset.name
        overdue = " ".join(filter(None, [dataset.overdue_because(survey), *expiry.ended_because(timetables[name])]))
        event, text = ("stale", f"{name} is stale. {overdue}") if overdue else ("recovered", f"{name} has recovered.")
        event, text = ("paused", _paused(dataset)) if dag and dag.is_paused else (event, text)
        if survey.heads[name].announced not in (None, event):
            with connection.transaction():
                change = "UPDATE waypost.heads SET announced = %s WHERE job = %s AND announced <> %s"
                if connection.execute(change, (event, name, event)).rowcount:
                    alerts.add(connection, event, name, text)


def _lagging(survey: Survey, dataset: Dataset, head: Head) -> list[str]:
    """How someone's decision has left it behind, until its next run."""
    found = [
        f"It still serves version {source['version']} of {source['asset']}, which was rolled back."
        for source in withdrawals.used_by(head.generation, survey.withdrawn).values()
    ]
    window = survey.open_windows.get(dataset.window)
    if window and window.is_owed and not survey.running[dataset.dag_id]:
        start = "" if survey.has_host else f" No host is running to start it, so run `waypost run {dataset.dag_id}`."
        found.append(f"A run is {'on its way' if survey.has_host else 'due'}, to take the latest inputs.{start}")
    return found


def _paused(dataset: Dataset) -> str:
    return f"The DAG {dataset.dag_id} is paused."
