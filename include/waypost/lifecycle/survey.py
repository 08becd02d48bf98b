"""What is known of all datasets at one moment. Each question is one statement, however many datasets there are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, cast

from waypost.config import Config
from waypost.lifecycle import checks, generations, runs, withdrawals
from waypost.lifecycle.generations import Generation, Head
from waypost.registry import catalog, windows
from waypost.store.database import Connection, is_locked


@dataclass
class Survey:
    connection: Connection
    config: Config
    # Of the datasets, if not all.
    only: Sequence[Any] | None = None
    _answers: dict[object, Any] = field(default_factory=dict)

    def ask[Answer](self, question: Callable[[Connection, Config], Answer]) -> Answer:
        """A kind's own question about all its datasets, which is put only once."""
        if question not in self._answers:
            self._answers[question] = question(self.connection, self.config)
        return cast(Answer, self._answers[question])

    @cached_property
    def datasets(self) -> dict[str, Any]:
        return {dataset.name: dataset for dataset in self.only} if self.only else self.config.datasets

    @cached_property
    def heads(self) -> dict[str, Head]:
        return defaultdict(Head, generations.heads(self.connection, self.datasets))

    @cached_property
    def kept(self) -> dict[str, list[Generation]]:
        """Each dataset's kept generations, the newest first."""
        found = defaultdict(list)
        for generation in generations.select(self.connection, "state <> 'dropped' ORDER BY id DESC"):
            found[generation.job].append(generation)
        return found

    @cached_property
    def held(self) -> dict[str, Generation]:
        waiting = (one for kept in self.kept.values() for one in kept if one.state == "held")
        return {one.job: one for one in waiting if one.planned_revision == self.heads[one.job].revision}

    @cached_property
    def findings(self) -> dict[str, list[checks.Finding]]:
        """Each dataset's findings: those of the held generation, or else of the served one."""
        judged = {name: head.generation for name, head in self.heads.items() if head.generation} | self.held
        found = checks.findings_by_generation(self.connection, [one.id for one in judged.values()])
        return defaultdict(list, {name: found[one.id] for name, one in judged.items()})

    @cached_property
    def rolled_back_at(self) -> dict[str, datetime]:
        query = "SELECT job, max(rolled_back_at) FROM waypost.generations WHERE rolled_back_at NOTNULL GROUP BY job"
        return dict(self.connection.execute(query).fetchall())

    @cached_property
    def withdrawn(self) -> withdrawals.Withdrawn:
        return withdrawals.current(self.connection)

    @cached_property
    def has_host(self) -> bool:
        return is_locked(self.connection, "host")

    @cached_property
    def dags(self) -> dict[str, runs.Dag]:
        return runs.dags(self.connection)

    @cached_property
    def last_runs(self) -> dict[str, runs.Run]:
        return runs.last_of_each(self.connection, (one.dag_id for one in self.datasets.values()))

    @cached_property
    def running(self) -> dict[str, list[runs.Run]]:
        found = defaultdict(list)
        for run in runs.running(self.connection):
            found[run.dag_id].append(run)
        return found

    @cached_property
    def open_windows(self) -> dict[str, windows.Window]:
        return windows.open_windows(self.connection)

    @cached_property
    def latest_numbers(self) -> dict[str, int]:
        return catalog.latest_numbers(self.connection, self.config.wiring.assets)

    @cached_property
    def timetables(self) -> dict[str, list[catalog.Version]]:
        """By dataset, the GTFS feeds that it serves or was built from."""
        wanted: dict[str, list[tuple[str, int]]] = {}
        for name, dataset in self.datasets.items():
            if (served := self.heads[name].generation) and (keys := dataset.timetables):
                numbers = {one["asset"]: _last_to_end(one) for one in served.record["sources"].values()}
                numbers |= {key: self.latest_numbers.get(key) for key in dataset.output_assets}
                wanted[name] = [(key, numbers[key]) for key in keys if numbers.get(key)]
        every = catalog.get_versions(self.connection, {pair for pairs in wanted.values() for pair in pairs})
        found = {(version.asset, version.id): version for version in every}
        return defaultdict(
            list, {name: [found[one] for one in pairs if one in found] for name, pairs in wanted.items()}
        )


def _last_to_end(source: dict[str, Any]) -> Any:
    """Of the versions of an input that serve, the number of the one with the last dates."""
    seasons = [one for one in source.get("seasons", ()) if one["asset"] == source["asset"]]
    return max(seasons, key=lambda one: one["periods"][-1:], default=source)["version"]
