"""Plan a refresh: a release to load, or nothing."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from waypost.errors import MissingError, RefusedError
from waypost.lifecycle import generations, planning, tables
from waypost.lifecycle.drafts import checkpoint
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import SETTINGS, Goal, Idle, Intent, Request, Source
from waypost.overture.area import Area
from waypost.overture.capacity import Need, require_capacity
from waypost.overture.delta import plan_delta
from waypost.overture.discovery import OtherFilesError, Target, locate
from waypost.overture.load import prepare_tables
from waypost.overture.plan import FINISHED, RECONCILED, Baseline, Loaded, NeedsSnapshotError, Plan, edition_of
from waypost.overture.releases import is_older
from waypost.overture.sampling import Sample
from waypost.overture.settings import OvertureConfig
from waypost.overture.shapes import find_shapes
from waypost.overture.survey import survey
from waypost.overture.tables import FEATURES, ensure_features
from waypost.store.artifacts import Artifacts
from waypost.store.duck import duck_session
from waypost.store.layout import Layout

log = logging.getLogger(__name__)

# What a generation's plan says beside how to load. Its `settings` name the kinds of data that are derived.
Beside = dict[str, Any]


@dataclass
class Planner:
    """The first methods are for a type that derives data from its features."""

    request: Request
    layout: Layout
    section: OvertureConfig
    # The table's columns, if they do not come from the first release's files.
    declared: list[tuple[str, str]] | None

    def __post_init__(self) -> None:
        self.connection, self.home, self.name = self.request.connection, self.request.home, self.layout.job
        self.is_snapshot_forced = bool(self.request.options.get("force_snapshot"))

    def prepare(self) -> None:
        """Set up whatever must exist before anything is read."""

    def inputs(self) -> tuple[dict[str, Source], dict[str, Any]]:
        """The assets and the settings that the derived data depends on."""
        return {}, {}

    def beside(self, intent: Intent[Source]) -> Beside:
        return {"settings": {}, "rebuild": False}

    def reason_to_amend(self, served: Generation, beside: Beside, is_damaged: bool) -> str | None:
        """Why the published features need other derived data. Raises NeedsSnapshotError if the files must be read."""
        return None

    def plan(self, release: str) -> Generation | Idle:
        started, config, asked = time.monotonic(), self.section, self.request.options.get("release")
        area, (sources, settings) = Area.configured(config), self.inputs()
        self.prepare()
        if served := generations.head(self.connection, self.name).generation:
            if (held_type := served.record["form"]["type"]) != config.type:
                raise RefusedError(f"{self.name} holds the type {held_type}. Give {config.type} a new section.")
            if is_older(release, served.record["release"]):
                return Idle("older_than_current", f"{release} is older than the published {served.record['release']}.")
        settings |= {"area": area.fingerprint} | ({"columns": list(config.columns)} if config.columns else {})
        others = {"release": release, SETTINGS: settings}
        intent = planning.follow(self.connection, self.name, sources, others, "release" if asked else "")
        release, served, beside = intent.inputs["release"], intent.head.generation, self.beside(intent)
        missing = tables.missing(self.connection, self.layout, served.id) if served else []
        goal = self._goal(beside, is_insistent=bool(missing or (asked and asked != release)))
        if settled := planning.settled(self.connection, intent, goal, self.layout):
            return settled

        edition = release, area.fingerprint, settings.get("columns")
        is_served = served is not None and edition == edition_of(served.record)
        cause = self._cause_for_snapshot(served, missing)
        if served and is_served and not cause:
            try:
                return self._amend(intent, served, beside, bool(missing))
            except NeedsSnapshotError as found:
                cause = found
        try:
            target, load, rows = self._survey(release, area, served)
        except OtherFilesError:
            if not (served and "release" in intent.withheld):
                raise
            return self._without_files(intent, served, is_damaged=FEATURES in missing or not self.is_snapshot_forced)
        if served and is_served:
            load = load.model_copy(update={"predecessor": served.record["predecessor"]})
        if earlier := self._resumable(intent, load, beside):
            return earlier
        load, feature_bytes = self._choose_mode(target, load, served, cause)
        require_capacity(self.connection, self.home, config, Need.of(rows, feature_bytes, beside["settings"]))
        load.timings["preflight"] = round(time.monotonic() - started, 3)
        baseline = self._baseline(served, is_served) if served and FEATURES not in missing else None
        return self._begin(intent, load.model_copy(update={"baseline": baseline}), beside)

    def _goal(self, beside: Beside, is_insistent: bool = False) -> Goal:
        is_forced = self.is_snapshot_forced or beside["rebuild"]
        return Goal(details=beside["settings"], is_forced=is_forced, is_insistent=is_insistent)

    def _cause_for_snapshot(self, served: Generation | None, missing: list[str]) -> NeedsSnapshotError | None:
        """A cause that shows before any file is read."""
        if self.is_snapshot_forced:
            return NeedsSnapshotError("forced", "The run was triggered with force_snapshot.")
        if served is None:
            return NeedsSnapshotError("no_predecessor", "It is the first load.")
        if FEATURES in missing:
            return NeedsSnapshotError("corrupt_partition", "The published table is missing.")
        return None

    def _survey(self, release: str, area: Area, served: Generation | None) -> tuple[Target, Plan, int]:
        config = self.section
        declared = served.record["form"]["declared"] if served else self.declared
        try:
            target = locate(config, release, area, _files_of(served) if served else ())
            load, rows = survey(config, target, area, served.record["release"] if served else None, declared)
        except MissingError as error:
            raise RefusedError(f"The release {release} has expired or is incomplete. {error}") from None
        return target, load, rows

    def _without_files(self, intent: Intent[Source], served: Generation, is_damaged: bool) -> Idle:
        """The files that are there now were rolled back or rejected, and those of the served release are gone."""
        told = (
            f"The files of {served.record['release']} are gone, so it cannot be loaded again. Put them back, or run"
            f" `waypost resume {self.name}` to load those that are there."
        )
        if is_damaged:
            raise RefusedError(told)
        return Idle(intent.idle.reason if intent.idle else "rolled_back", told)

    def _choose_mode(
        self, target: Target, load: Plan, served: Generation | None, cause: NeedsSnapshotError | None
    ) -> tuple[Plan, float]:
        """The plan, and the bytes that it writes for each row on average."""
        config, share = self.section, 1.0
        sample = Sample.of(config, load)
        load.form.shapes = find_shapes(sample.entries)
        if served and not cause:
            artifacts, before = Artifacts(self.home, self.name), Loaded.model_validate(served.record)
            try:
                with duck_session(self.home) as duck:
                    load, share = plan_delta(duck, artifacts, config, target, load, before, sample)
            except NeedsSnapshotError as found:
                cause = found
        return load.as_snapshot(cause) if cause else load, share * sample.bytes_a_row()

    def _baseline(self, served: Generation, is_same_edition: bool) -> Baseline | None:
        """Loading a release again does not change what it changed."""
        before = Plan.model_validate(served.record)
        if is_same_edition:
            return before.baseline
        holder = tables.stored_in(self.connection, served.id)[FEATURES]
        return Baseline(generation=served.id, stored_in=holder, release=before.release, shapes=before.form.shapes)

    def _amend(self, intent: Intent[Source], served: Generation, beside: Beside, is_damaged: bool) -> Generation | Idle:
        """The published features again, with other derived data."""
        published, cause = Loaded.model_validate(served.record), self.reason_to_amend(served, beside, is_damaged)
        if cause is None and not intent.head.is_pinned:
            return Idle("unchanged", f"{published.release} is published already.")
        how = {"mode": "delta", "fallback_reason": None, "explanation": f"Only the derived data is updated. {cause}"}
        load = Plan.model_validate(served.record | how | {"patched": [FEATURES]})
        if earlier := self._resumable(intent, load, beside):
            return earlier
        need = Need.of(published.row_count, 0, beside["settings"])
        require_capacity(self.connection, self.home, self.section, need)
        with self.connection.transaction():
            generation = self._begin(intent, load, beside)
            # The load is the predecessor's, so the contract goes on saying how the release was applied.
            checkpoint(self.connection, generation.id, FINISHED, published.model_dump(mode="json"))
            checkpoint(self.connection, generation.id, RECONCILED, {"timings": published.timings})
        return generation

    def _begin(self, intent: Intent[Source], load: Plan, beside: Beside) -> Generation:
        layout = self.layout
        with self.connection.transaction():
            generation = planning.begin(self.request, intent, self._goal(beside), load.model_dump(mode="json") | beside)
            ensure_features(self.connection, layout, load.form, is_first=not (generation.predecessor or self.declared))
            prepare_tables(self.connection, layout, generation, load.patched)
        return generation

    def _resumable(self, intent: Intent[Source], load: Plan, beside: Beside) -> Generation | None:
        """An unfinished generation with the same goal, whose checkpoints are as good as this run's own."""

        def goal(load: Plan, beside: Beside) -> object:
            files = [(partition.source, partition.row_groups, partition.artifact) for partition in load.partitions]
            form = load.form.model_dump(exclude={"shapes"})
            return load.release, load.area_fingerprint, form, beside["settings"], beside["rebuild"], files

        earlier = intent.unfinished
        if not earlier or intent.held or (self.is_snapshot_forced and earlier.plan["mode"] == "delta"):
            return None
        if goal(Plan.model_validate(earlier.plan), earlier.plan) != goal(load, beside):
            return None
        log.info("Resuming generation %d, which the run %s began.", earlier.id, earlier.run_id)
        return earlier


def _files_of(generation: Generation) -> list[str]:
    return generation.record.get("files") or sorted({one["file"] for one in generation.record["partitions"]})
