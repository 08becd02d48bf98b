"""The steps between a plan and its publication. Each can be run again, and none needs Airflow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psycopg

from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.places import finishing, loading, reconciliation
from waypost.places.building import Build, RestartedError
from waypost.places.contract import Contract, NeedsSnapshotError
from waypost.places.derived import steps
from waypost.places.tables import LAYOUT, show_added_columns
from waypost.store import generations
from waypost.store.database import Database, advisory_lock

log = logging.getLogger(__name__)

_DAMAGE = (psycopg.errors.UndefinedTable, psycopg.errors.DataCorrupted, psycopg.errors.IndexCorrupted)


@dataclass(frozen=True)
class Refresh:
    """One planned generation. A step that meets a reason to fall back restarts it as a snapshot and returns."""

    database: Database
    home: Home
    generation_id: int

    def pending_partitions(self) -> list[int]:
        return self._build().pending_partitions()

    def load_partition(self, number: int) -> dict[str, Any]:
        """The checkpoint."""
        build = self._build()
        if build.generation.published_at:
            return {"partition": number, **build.contract.partitions[number].model_dump(include={"rows", "checksums"})}
        with self._falling_back(build):
            return {"partition": number, **loading.load_partition(build, number).model_dump()}
        return {"partition": number, "fell_back": True}

    def finish_tables(self) -> None:
        with self._alone():
            build = self._build()
            if build.contract.stage == "loading" and not build.pending_partitions():
                with self._falling_back(build):
                    finishing.finish_tables(build)

    def reconcile(self) -> list[int]:
        """The partitions to load again: none, unless the generation fell back."""
        with self._alone():
            build = self._build()
            is_open = not build.generation.published_at and not build.contract.derived.is_planned
            if build.contract.stage != "loading" and is_open and not build.contract.amends:
                with self._falling_back(build):
                    reconciliation.reconcile(build)
                    log.info("All %s places agree with the release files", f"{build.contract.row_count:,}")
        return self.pending_partitions()

    def plan_derived(self) -> list[int]:
        """The units that are still to do."""
        with self._alone():
            build = self._reconciled()
            if not build.contract.derived.is_planned:
                with self._giving_up(build):
                    steps.plan(build)
            return steps.pending_units(build)

    def derive(self, number: int) -> dict[str, Any]:
        """The checkpoint."""
        with self._alone(f"derived:{number}"):
            build = self._reconciled()
            if number not in steps.pending_units(build):
                return {"unit": number}
            with self._giving_up(build):
                return {"unit": number, **steps.derive_unit(build, number)}

    def finish_derived(self) -> dict[str, Any]:
        with self._alone():
            build = self._reconciled()
            derived = build.contract.derived
            if not derived.is_planned or steps.pending_units(build):
                raise RefusedError("Some derived data is not computed. Clear plan_derived with its downstream tasks.")
            if not derived.is_finished:
                with self._giving_up(build):
                    steps.finish(build)
            return {kind: tally.model_dump() for kind, tally in derived.counts.items()}

    def publish(self) -> Contract:
        contract = self._reconciled().contract
        if not contract.derived.is_finished:
            raise RefusedError("The derived data is not finished. Clear plan_derived with its downstream tasks.")
        with self.database.connect() as connection:
            show_added_columns(connection, contract.added_columns)
            published = generations.publish(connection, LAYOUT, self.generation_id, label=contract.release)
            if contract.amends:
                generations.take_predecessors_place(connection, published)
        counts = ", ".join(f"{count:,} {name}" for name, count in contract.counts if count is not None)
        log.info("%s is published by %s: %s", contract.release, contract.mode, counts)
        return contract

    def _build(self) -> Build:
        return Build.of(self.database, self.home, self.generation_id)

    def _reconciled(self) -> Build:
        build = self._build()
        contract = build.contract
        if contract.stage != "reconciled":
            raise RefusedError(
                f"{contract.release} is not reconciled, so it is not published. The last fallback was"
                f" {contract.fallback_reason}: {contract.explanation} Clear the run from its start."
            )
        return build

    @contextmanager
    def _giving_up(self, build: Build) -> Iterator[None]:
        """Local files were lost after the load. A new plan makes them again, which resuming this one would not."""
        try:
            yield
        except NeedsSnapshotError as cause:
            with build.fenced("FOR NO KEY UPDATE") as connection:
                connection.execute(
                    "UPDATE waypost.generations SET state = 'dropped' WHERE id = %s", (self.generation_id,)
                )
            raise RefusedError(f"{cause} Trigger a new run, or clear this one from its start.") from None

    @contextmanager
    def _alone(self, part: str = "") -> Iterator[None]:
        """A run that resumed this generation may be at the same step."""
        with self.database.connect() as connection, advisory_lock(connection, f"places:{self.generation_id}{part}"):
            yield

    @contextmanager
    def _falling_back(self, build: Build) -> Iterator[None]:
        with suppress(RestartedError):
            try:
                yield
            except NeedsSnapshotError as cause:
                build.fall_back(cause)
            except _DAMAGE as error:
                build.fall_back(
                    NeedsSnapshotError("corrupt_partition", f"Postgres says: {error.diag.message_primary}.")
                )
