"""The datasets `feed_<pipeline>`."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from waypost import clock
from waypost.config.wiring import Listener
from waypost.errors import RefusedError
from waypost.feeds import pipeline_runs, seasons
from waypost.feeds.pipeline_runs import PipelineRun
from waypost.feeds.sections import FEED_TYPES
from waypost.feeds.settings import FeedSettings
from waypost.feeds.wiring import ID_MAP, dag_id, output_key
from waypost.formats.tabular.text import Reading
from waypost.lifecycle import generations, planning
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Built, Dataset, Document, Gauges
from waypost.lifecycle.datasets import check_input
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import SETTINGS, Goal, Idle, Request, Source
from waypost.lifecycle.profiles import measures_of
from waypost.lifecycle.runs import Run
from waypost.lifecycle.statistics.values import in_words
from waypost.lifecycle.survey import Survey
from waypost.paths import Home
from waypost.registry import catalog, windows
from waypost.registry.context import Registry, registry_on
from waypost.store.blobs import Blobs
from waypost.store.database import Connection
from waypost.store.digests import Payload

log = logging.getLogger(__name__)

# Editing a list of overrides is ordinary. Losing nearly all its matches is not.
_OVERRIDES_TOLERANCE = 0.9
_OUTPUT_TOLERANCE = 0.5


@dataclass(frozen=True, eq=False)
class Pipeline(Dataset):
    config: FeedSettings

    settings = FeedSettings
    prefix = dag_id("")
    registry_card = "feeds/pipeline_card"
    kind: ClassVar[str]

    @classmethod
    def all_in(cls, config: FeedSettings) -> list[Self]:
        names = config.network.upstream_first
        return [cls(dag_id(name), config) for name in names if config.pipelines[name].kind == cls.kind]

    @property
    def listener(self) -> Listener:
        return self.config.wiring.listeners[self.pipeline]

    @property
    def pipeline(self) -> str:
        return self.short_name

    @property
    def window(self) -> str:
        return self.pipeline

    @property
    def page(self) -> str:
        return f"registry/pipelines/{self.pipeline}"

    @property
    def input_assets(self) -> list[str]:
        return list(dict.fromkeys(binding.asset for binding in self.listener.bindings))

    @property
    def output_assets(self) -> list[str]:
        return self.config.network.outputs[self.pipeline]

    @property
    def written_assets(self) -> list[str]:
        return [output_key(self.pipeline, part) for part in (None, ID_MAP, *FEED_TYPES)]

    @property
    def status_path(self) -> tuple[str, ...]:
        return "pipelines", self.pipeline

    def details(self, survey: Survey, served: Generation | None) -> Document:
        last = survey.ask(pipeline_runs.last_of_each).get(self.pipeline)
        return {
            "kind": self.kind,
            "window_open": self.pipeline in survey.open_windows,
            "has_failed": bool(last and last.state == "failed"),
            "waiting_for": self.listener.waiting_for(survey.latest_numbers),
            "last_run": last and _described(last),
        }

    def describe(self, details: Document) -> list[str]:
        last = details["last_run"]
        changes = last and last["report"].get("changes")
        lines = (
            details["waiting_for"] and f"Waiting for {', '.join(details['waiting_for'])}.",
            details["window_open"] and "A run is due.",
            changes and f"{'Held, and not served' if last['state'] == 'held' else 'Its last run'}: {changes}",
        )
        return [line for line in lines if line]

    def headline(self, details: Document | None, stats: Document) -> None:
        return None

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
    has_dag = False
    instead_of_generations = "always serves its latest inputs. Roll back the schedule that it follows."
    heavy_modules = ("waypost.feeds.realtime",)

    def run_if_due(self, registry: Registry) -> None:
        from waypost.feeds.realtime import run_if_due

        run_if_due(registry, self.pipeline)

    def run_now(self, registry: Registry) -> list[str]:
        from waypost.feeds.fetching import fetch_inputs
        from waypost.feeds.realtime import run_now

        fetch_inputs(registry, self.pipeline)
        run = run_now(registry, self.pipeline)
        if run.error:
            raise RefusedError(run.error)
        return [*(f"{key} is at version {version}" for key, version in run.outputs.items()), json.dumps(run.report)]

    def last_run(self, survey: Survey) -> Run | None:
        if (last := survey.ask(pipeline_runs.last_of_each).get(self.pipeline)) is None:
            return None
        return Run(
            self.name, None, last.state, last.started_at, last.finished_at, last.error and f"failed. {last.error}"
        )


class SchedulePipeline(Pipeline):
    kind = "schedule"
    heavy_modules = ("waypost.feeds.building", "waypost.feeds.changes", "waypost.feeds.fetching")

    @property
    def rules(self) -> str:
        return self.config.digest_of(self.pipeline)

    @property
    def next_step(self) -> str:
        return f"To get the zip: waypost get {output_key(self.pipeline)} -o {self.pipeline}.zip"

    def can_preview(self, key: str) -> bool:
        return key in self.input_assets

    @property
    def editions_kept(self) -> int:
        return 5

    def check_input(self, registry: Registry, key: str, payload: Payload, reading: Reading) -> Document:
        from waypost.feeds.overrides_check import match_overrides

        return match_overrides(registry, self.pipeline, key, payload.path, reading)

    def fetch_inputs(self, registry: Registry, is_asked: bool) -> dict[str, str]:
        from waypost.feeds.fetching import fetch_inputs

        return fetch_inputs(registry, self.pipeline) if is_asked else {}

    def goal(self, request: Request) -> Goal:
        return seasons.goal_of(request.connection, self.name, self.rules)

    def plan(self, request: Request) -> Generation | Idle:
        """It builds from unchanged inputs too, since a step may give something else."""
        connection = request.connection
        run = pipeline_runs.read_slots(connection, self.config, self.pipeline)
        pipeline_runs.require_ready(self.config, run)
        versions = catalog.get_versions(connection, run.inputs.items())
        latest = {one.asset: Source.of(one, self.config.asset(one.asset)) for one in versions}
        with connection.transaction():
            intent, goal = planning.follow(connection, self.name, latest, {SETTINGS: self.rules}), self.goal(request)
            feeds = self.config.pipelines[self.pipeline].bound("schedule")
            intent = replace(
                intent, sources=seasons.with_skipped(connection, self.config, intent.head, intent.sources, feeds)
            )
            chosen = {key: source.version for key, source in intent.sources.items()}
            slots = {slot: {key: chosen.get(key) for key in keys} for slot, keys in run.slots.items()}
            pipeline_runs.note_slots(connection, replace(run, slots=slots), request.run_id)
            if settled := planning.settled(connection, intent, goal, None):
                windows.cover(connection, run.arrivals)
            return settled or planning.begin(request, intent, goal)

    def build(self, connection: Connection, draft: Draft) -> Built:
        from waypost.feeds.building import build_draft

        with registry_on(connection, draft.home, self.config, check_input) as registry:
            record, findings = build_draft(registry, connection, self.pipeline, draft)
        served, generation = draft.predecessor, draft.generation
        # A rollback should undo what a vendor or a person did, and not the passing of time.
        if served and served.inputs == generation.inputs and served.plan.get("turned") != generation.plan.get("turned"):
            record["edition"] = self.edition(served)
        return Built(record, findings)

    @contextmanager
    def concluding(self, connection: Connection, draft: Draft, built: Built) -> Iterator[bool]:
        with connection.transaction():
            served = generations.head(connection, self.name, lock=True).generation
            pipeline_runs.cover_arrivals(connection, draft.generation)
            is_same = served and all(served.record.get(name) == built.record[name] for name in ("outputs", "next_turn"))
            if served and is_same and served.inputs == draft.generation.inputs:
                # As after a timer: all is as it was, so no other generation is kept.
                same = generations.update(connection, draft.generation, record=built.record | {"same_as": served.id})
                self.serve(connection, draft.home, same, is_rollback=False)
                generations.update(connection, same, state="dropped")
                yield False
            else:
                yield True

    def concluded(self, connection: Connection, home: Home, generation: Generation) -> None:
        from waypost.feeds.changes import keep_diff

        record = generation.record
        if generation.predecessor and "same_as" not in record and "changes" not in record["report"]:
            keep_diff(connection, Blobs(home), self.pipeline, generation)
        for key, version in record.get("versions", {}).items():
            log.info("%s is at version %d", key, version)

    def measures(self, record: Document) -> Iterator[Measure]:
        report, pipeline = record["report"], self.config.pipelines[self.pipeline]
        known = self.config.wiring.assets
        current = {
            known[key].formerly: key for key in self.input_assets if known[key].formerly not in self.input_assets
        }
        for key, profile in record.get("profiles", {}).items():
            yield from measures_of(current.get(key, key), profile)
        for slot in ("stop_names", "route_metadata"):
            for key, found in report.get(slot, {}).items():
                ids = found["applied"] + len(found["unmatched"])
                yield Measure(current.get(key, key), "of its ids match", found["applied"], _OVERRIDES_TOLERANCE, ids)
        # Otherwise the output only repeats what its inputs have shown.
        for table, given in record.get("given_rows", {}).items() if pipeline.steps or pipeline.removals else ():
            what, rows = f"{table.replace('_', ' ')} are left", report["rows"].get(table, 0)
            yield Measure("The output", what, rows, _OUTPUT_TOLERANCE, given, basis=str(record["settings"]))

    def figures(self, record: Document) -> dict[str, object]:
        rows = record["report"].get("rows", {})
        counts = {in_words(table): rows.get(table) for table in ("routes", "stops", "trips", "stop_times")}
        return counts | dict(zip(("First day", "Last day"), record.get("service") or (), strict=False))

    def edition(self, generation: Generation) -> object:
        return generation.record.get("edition") or generation.record["outputs"]

    def is_news(self, generation: Generation, before: Generation) -> bool:
        return bool(generation.record["outputs"] != before.record["outputs"])

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        """A rollback adds the earlier bytes as new versions, so the history says what was served when."""
        versions, record = {}, generation.record
        seasons.wake_for_next_turn(connection, self.pipeline, record)
        for key, output in sorted(record["outputs"].items()):
            Blobs(home).require(output["digest"], key)
            catalog.register(connection, key, lock=True)
            latest = catalog.latest_version(connection, key)
            if latest and latest.digest == output["digest"]:
                versions[key] = latest.id
                continue
            facts = {
                name: record[name]
                for name in record.keys() & {"service", "outlook"}
                if key == output_key(self.pipeline)
            }
            versions[key] = catalog.add_version(connection, key, output["digest"], output["size"], facts)
            windows.fan_out(connection, self.config, key, latest is None)
            # Realtime must not go on with the ids of a schedule that was withdrawn, whatever its slot says.
            if is_rollback:
                windows.arrive(connection, self.config.network.reading(key, "realtime"), key)
        if not is_rollback:
            generations.update(connection, generation, record=record | {"versions": versions})
        if record.get("ledger") and not is_rollback:
            query = (
                "INSERT INTO waypost.id_ledgers VALUES (%s, %s)"
                " ON CONFLICT (pipeline) DO UPDATE SET digest = excluded.digest"
            )
            connection.execute(query, (self.pipeline, record["ledger"]))


def _described(run: PipelineRun) -> Document:
    times = {"started_at": clock.iso(run.started_at), "finished_at": clock.iso(run.finished_at)}
    fields = ("id", "state", "causes", "dag_run_id", "slots", "outputs", "report", "error")
    return {name: getattr(run, name) for name in fields} | times


KINDS = (SchedulePipeline, RealtimePipeline)
