"""The datasets `feed_<pipeline>`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field

from waypost import clock
from waypost.config import Config
from waypost.config.wiring import dag_id, output_key
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Dataset, Document, Gauges, Options
from waypost.lifecycle.generations import Generation, Head
from waypost.lifecycle.profiles import TOLERANCES, measures_of
from waypost.lifecycle.runs import Key, Run, State
from waypost.paths import Home
from waypost.registry import catalog, pipeline_runs, windows
from waypost.registry.pipeline_runs import PipelineRun
from waypost.store.blobs import Blobs
from waypost.store.database import Connection
from waypost.store.digests import Payload
from waypost.tabular.text import Reading

if TYPE_CHECKING:
    from waypost.registry.context import Registry

# Editing a list of overrides is ordinary. Losing nearly all its matches is not.
_OVERRIDES_TOLERANCE = 0.9
_LATE_SECONDS = 900


class FeedOptions(Options):
    fetch: bool = Field(True, description="Fetch the inputs first.")


class Pipeline(Dataset):
    kind: ClassVar[str]

    @classmethod
    def all_in(cls, config: Config) -> list[Self]:
        return [
            cls(dag_id(name), config)
            for name in config.wiring.upstream_first
            if config.pipelines[name].kind == cls.kind
        ]

    @property
    def pipeline(self) -> str:
        return self.name.removeprefix(dag_id(""))

    @property
    def page(self) -> str:
        return f"registry/pipelines/{self.pipeline}"

    @property
    def input_assets(self) -> list[str]:
        return list(dict.fromkeys(binding.asset for binding in self.config.wiring.bindings[self.pipeline]))

    @property
    def output_assets(self) -> list[str]:
        return self.config.wiring.outputs(self.pipeline)

    def overdue_because(self, connection: Connection, head: Head) -> str | None:
        window = windows.open_windows(connection, self.pipeline).get(self.pipeline)
        late = -window.closes_in(self.config.pipelines[self.pipeline]) if window else 0
        return f"A run has been due for {clock.lasting(late)}." if late > _LATE_SECONDS else None

    @property
    def status_path(self) -> tuple[str, ...]:
        return "pipelines", self.pipeline

    def details(self, connection: Connection, served: Generation | None) -> Document:
        last = next(iter(pipeline_runs.recent(connection, self.pipeline)), None)
        slots = pipeline_runs.read_slots(connection, self.config, self.pipeline)
        return {
            "kind": self.kind,
            "window_open": bool(slots.arrivals),
            "has_failed": bool(last and last.state == "failed"),
            "waiting_for": pipeline_runs.waiting_for(self.config, slots),
            "last_run": last and _described(last),
        }

    def describe(self, details: Document) -> list[str]:
        waiting = [f"Waiting for {', '.join(details['waiting_for'])}."] * bool(details["waiting_for"])
        changes = details["last_run"] and details["last_run"]["report"].get("changes")
        return waiting + ["A run is due."] * details["window_open"] + [f"Its last run: {changes}"] * bool(changes)

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        name, last = self.pipeline, details and details["last_run"]
        put(
            "pipeline_window_open",
            "Whether arrivals wait for a run.",
            details and details["window_open"],
            pipeline=name,
        )
        if last:
            put("pipeline_last_run_failed", "Whether its latest run failed.", last["state"] == "failed", pipeline=name)
            put("pipeline_last_run_timestamp_seconds", "When that run began.", last["started_at"], pipeline=name)


class RealtimePipeline(Pipeline):
    """It runs in the host, and keeps its short path: no generation, and no hold."""

    kind = "realtime"

    def last_run(self, connection: Connection) -> Run | None:
        for last in pipeline_runs.recent(connection, self.pipeline):
            error = last.error and f"failed. {last.error}"
            return Run(self.name, None, last.state, last.started_at, last.finished_at, error)
        return None


class SchedulePipeline(Pipeline):
    kind = "schedule"
    graph = "waypost.feeds.dag"
    options = FeedOptions

    @property
    def editions_kept(self) -> int:
        return 5

    def check_input(self, registry: "Registry", key: str, payload: Payload, reading: Reading) -> Document:
        from waypost.feeds.overrides_check import match_overrides

        return match_overrides(registry, self.pipeline, key, payload.path, reading)

    def measures(self, record: Document) -> Iterator[Measure]:
        report, pipeline = record["report"], self.config.pipelines[self.pipeline]
        for key, profile in record.get("profiles", {}).items():
            yield from measures_of(key, profile)
        for slot in ("stop_names", "route_metadata"):
            for key, found in report.get(slot, {}).items():
                ids = found["applied"] + len(found["unmatched"])
                yield Measure(key, "of its ids match", found["applied"], _OVERRIDES_TOLERANCE, ids)
        # Otherwise the output only repeats what its inputs have shown.
        for table, tolerance in TOLERANCES.items() if pipeline.steps or pipeline.removals else ():
            rows = report["rows"].get(table, 0)
            yield Measure("The output", table.replace("_", " "), rows, tolerance, basis=str(record["settings"]))

    def edition(self, generation: Generation) -> object:
        return generation.record["outputs"]

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        """A rollback adds the earlier bytes as new versions, so the history says what was served when."""
        versions, record = {}, generation.record
        for key, output in sorted(record["outputs"].items()):
            Blobs(home).require(output["digest"], key)
            catalog.register(connection, key, lock=True)
            latest = catalog.latest_version(connection, key)
            if latest and latest.digest == output["digest"]:
                versions[key] = latest.id
                continue
            facts = {"service": record["service"]} if key == output_key(self.pipeline) and "service" in record else {}
            versions[key] = catalog.add_version(connection, key, output["digest"], output["size"], facts)
            windows.fan_out(connection, self.config, key, latest is None)
            # Realtime must not go on with the ids of a schedule that was withdrawn, whatever its slot says.
            readers = {bound.pipeline for bound in self.config.wiring.listeners.get(key, ()) if is_rollback}
            windows.arrive(
                connection, {name for name in readers if self.config.pipelines[name].kind == "realtime"}, key
            )
        if not is_rollback:
            pipeline_runs.succeed(connection, generation.plan["run"], versions)
        if record.get("ledger") and not is_rollback:
            query = (
                "INSERT INTO waypost.id_ledgers VALUES (%s, %s)"
                " ON CONFLICT (pipeline) DO UPDATE SET digest = excluded.digest"
            )
            connection.execute(query, (self.pipeline, record["ledger"]))

    def resumed(self, connection: Connection) -> None:
        windows.arrive(connection, [self.pipeline], windows.RESUME)

    def end_run(
        self, connection: Connection, key: Key, state: State, error: str | None = None, at: datetime | None = None
    ) -> Run | None:
        """The pipeline's own record follows, also if the run failed before it read its slots, or was marked."""
        if (run := super().end_run(connection, key, state, error, at)) and state == "failed":
            own = [one for one in pipeline_runs.recent(connection, self.pipeline, 100) if one.dag_run_id == key.run_id]
            begun = own[0] if own else PipelineRun(self.pipeline, [], [], None, run.started_at, {}, None, key.run_id)
            if begun.state == "running" and (own or run == self.last_run(connection)):
                failed = replace(begun, state="failed", finished_at=run.finished_at, error=f"It {run.error}")
                pipeline_runs.save(connection, failed)
        return run


def _described(run: PipelineRun) -> Document:
    times = {"started_at": clock.iso(run.started_at), "finished_at": clock.iso(run.finished_at)}
    fields = ("id", "state", "causes", "dag_run_id", "slots", "outputs", "report", "error")
    return {name: getattr(run, name) for name in fields} | times
