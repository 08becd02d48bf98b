"""A generation while it is built: its tables, its checkpoints, and the fence that keeps an outdated run from writing.

A patch writes into the published partition, in rows that no published generation can see. Only one generation may do
so at a time, and a later one first takes back what any earlier one left.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from psycopg import sql
from psycopg.types.json import Jsonb

from waypost.errors import WaypostError
from waypost.paths import Home
from waypost.places.contract import Contract, NeedsSnapshotError, Receipt
from waypost.places.tables import HASHED, LAYOUT
from waypost.store import generations
from waypost.store.database import Connection, Database
from waypost.store.generations import Generation, Head
from waypost.store.layout import exists
from waypost.store.sql_files import sql_file
from waypost.store.staging import create_partition

log = logging.getLogger(__name__)

# Room on each page lets a later patch close a row without touching the core's four indexes.
_CORE_FILL_PERCENT = 75


class RestartedError(WaypostError):
    """Another task fell back, or published, while this one worked. What it was doing no longer counts."""


@dataclass(frozen=True)
class Build:
    database: Database
    home: Home
    generation: Generation
    contract: Contract
    predecessor: Contract | None
    stored_in: dict[str, int]

    @classmethod
    def of(cls, database: Database, home: Home, generation_id: int) -> "Build":
        with database.connect() as connection, connection.transaction():
            generation = generations.get(connection, generation_id, "FOR SHARE")
            if not generation.published_at:
                generations.require_current(connection, generation)
            before = generations.get(connection, generation.predecessor) if generation.predecessor else None
            stored_in = generations.stored_in(connection, generation_id)
        return cls(
            database, home, generation, Contract.of(generation), Contract.of(before) if before else None, stored_in
        )

    def partition(self, table: str) -> sql.Identifier:
        return LAYOUT.partition(table, self.stored_in[table])

    @contextmanager
    def fenced(self, lock: Literal["FOR SHARE", "FOR NO KEY UPDATE"] = "FOR SHARE") -> Iterator[Connection]:
        """A transaction during which the generation can be neither given up nor restarted."""
        with self.database.connect() as connection, connection.transaction():
            generation = generations.get(connection, self.generation.id, lock)
            if generation.published_at or generation.record["attempt"] != self.contract.attempt:
                raise RestartedError(f"Generation {generation.id} moved on.")
            generations.require_current(connection, generation)
            yield connection

    def save(self) -> None:
        with self.fenced("FOR NO KEY UPDATE") as connection:
            generations.update_record(connection, self.generation, self.contract.model_dump(mode="json"))

    def receipts(self) -> dict[int, dict[str, Receipt]]:
        """By partition and table."""
        found: dict[int, dict[str, Receipt]] = {}
        with self.database.connect() as connection:
            query = "SELECT partition, name, receipt FROM waypost.checkpoints WHERE generation = %s AND name = ANY(%s)"
            for partition, table, receipt in connection.execute(query, (self.generation.id, list(HASHED))):
                found.setdefault(partition, {})[table] = Receipt.model_validate(receipt)
        return found

    def pending_partitions(self) -> list[int]:
        if self.generation.published_at or self.contract.amends:
            return []
        receipts = self.receipts()
        return [nth for nth in range(len(self.contract.partitions)) if len(receipts.get(nth, ())) < len(HASHED)]

    def checkpoint(self, connection: Connection, partition: int, table: str, receipt: Receipt) -> None:
        values = (self.generation.id, partition, table, Jsonb(receipt.model_dump()))
        connection.execute("INSERT INTO waypost.checkpoints VALUES (%s, %s, %s, %s)", values)

    def fall_back(self, cause: NeedsSnapshotError) -> None:
        """Start over as a snapshot, in the same generation."""
        log.warning("Falling back to a snapshot (%s): %s", cause.reason, cause)
        with self.fenced("FOR NO KEY UPDATE") as connection:
            contract = self.contract.model_copy(deep=True)
            contract.fall_back(cause)
            generations.update_record(connection, self.generation, contract.model_dump(mode="json"))
            _prepare_tables(connection, self.generation, contract)


def resumable(connection: Connection, head: Head, plan: Contract, snapshot_only: bool) -> Generation | None:
    """An unfinished generation with the same goal, whose checkpoints are as good as this run's own."""

    def goal(contract: Contract) -> object:
        return (
            contract.release,
            contract.area_fingerprint,
            contract.derived.settings,
            contract.derived.rebuild,
            contract.amends,
            [(one.source, one.row_groups) for one in contract.partitions],
        )

    for generation in generations.generations_of(connection, "places"):
        if generation.state == "building" and generation.planned_revision == head.revision:
            earlier = Contract.of(generation)
            if goal(earlier) == goal(plan) and not (snapshot_only and earlier.mode == "delta"):
                return generation
    return None


def begin(connection: Connection, head: Head, run_id: str, contract: Contract) -> Generation:
    with connection.transaction():
        # Locked in the same order as publishing does, and before any plan is given up.
        generations.head(connection, "places", lock=True)
        connection.execute(
            "UPDATE waypost.generations SET state = 'dropped' WHERE job = 'places' AND state = 'building'"
        )
        generation = generations.begin(connection, "places", head, run_id, contract.model_dump(mode="json"))
        generations.require_current(connection, generation)
        _prepare_tables(connection, generation, contract)
    return generation


def _prepare_tables(connection: Connection, generation: Generation, contract: Contract) -> None:
    if generation.predecessor:
        abandoned = connection.execute(sql_file("places/abandoned_patches"), {"head": generation.predecessor})
        for partition in [LAYOUT.partition(name, holder) for name, holder in set(abandoned)]:
            if exists(connection, partition):
                undo = sql.SQL(sql_file("places/undo_patches"))
                connection.execute(undo.format(partition=partition, head=generation.predecessor))
    for table in ("checkpoints", "generation_tables"):
        query = sql.SQL("DELETE FROM {} WHERE generation = %s").format(sql.Identifier("waypost", table))
        connection.execute(query, (generation.id,))
    generations.reuse(connection, generation, contract.patched)
    for name in HASHED.keys() - contract.patched:
        partition = LAYOUT.partition(name, generation.id)
        connection.execute(sql.SQL("DROP TABLE IF EXISTS {}").format(partition))
        create_partition(connection, LAYOUT, name, generation.id)
        if name == "core":
            connection.execute(sql.SQL("ALTER TABLE {} SET (fillfactor = {})").format(partition, _CORE_FILL_PERCENT))
        generations.add_table(connection, generation.id, name, 0)
