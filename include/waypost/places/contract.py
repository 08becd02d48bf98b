"""The release contract: what a generation of places was built from and how. `places.releases` shows it."""

import secrets
from typing import Any, Literal

from pydantic import BaseModel, Field

from waypost.errors import WaypostError
from waypost.places.derived.plan import Derived, OsmSource
from waypost.places.releases import File
from waypost.store.generations import Generation

Reason = Literal[
    "no_predecessor",
    "missing_predecessor",
    "changelog_missing",
    "schema_changed",
    "corrupt_partition",
    "excessive_churn",
    "reconciliation_failed",
    "area_changed",
    "forced",
]


class NeedsSnapshotError(WaypostError):
    """A delta cannot, or should not, go on."""

    def __init__(self, reason: Reason, explanation: str) -> None:
        super().__init__(explanation)
        self.reason = reason


class Receipt(BaseModel):
    """What one partition held, computed from the release file."""

    rows: int
    # Per table, the sum of the rows' hashes, as text because JSON readers round large numbers.
    checksums: dict[str, str]
    artifact: str
    bytes_read: int
    seconds: float


class Partition(BaseModel):
    """Some row groups of one release file: the unit of work and of resuming."""

    file: str
    file_rows: int | None
    file_size: int | None
    row_groups: list[int]
    rows: int | None = None
    checksums: dict[str, str] = {}
    artifact: str | None = None

    @property
    def source(self) -> File:
        return File(self.file, self.file_rows, self.file_size)


class Counts(BaseModel):
    """Against the predecessor. Unknown if that was damaged."""

    added: int | None = None
    changed: int | None = None
    removed: int | None = None
    unchanged: int | None = None
    repaired: int = 0


class Contract(BaseModel):
    release: str
    predecessor: str | None
    mode: Literal["delta", "snapshot"]
    fallback_reason: Reason | None = None
    explanation: str = ""
    # The tables that this generation patches in place. It reloads the others.
    patched: list[str] = []
    changelog: str | None = None
    schema_version: str | None
    schema_fingerprint: str
    added_columns: dict[str, str]
    area: dict[str, Any]
    area_fingerprint: str
    partitions: list[Partition]
    # Counts the falls back, so that work begun before one is not recorded after it.
    attempt: int = 0
    stage: Literal["loading", "finished", "reconciled"] = "loading"
    row_count: int = 0
    counts: Counts = Counts()
    licences: list[str] = []
    datasets: list[dict[str, Any]] = []
    bytes_read: int = 0
    timings: dict[str, float] = {}
    partition_rows: int = 500_000
    token: str = Field(default_factory=lambda: secrets.token_hex(8))
    sources: dict[str, OsmSource] = {}
    derived: Derived = Derived()
    # The generation whose places this one serves unchanged, with other derived data.
    amends: int | None = None

    @classmethod
    def of(cls, generation: Generation) -> "Contract":
        return cls.model_validate(generation.record)

    def artifact_name(self, what: str) -> str:
        """For one that belongs to this attempt alone. Another database may count its generations alike."""
        return f"{what}-{self.token}-{self.attempt}"

    def checksum(self, table: str) -> int:
        return sum(int(partition.checksums[table]) for partition in self.partitions)

    def fall_back(self, cause: NeedsSnapshotError) -> None:
        self.mode, self.patched, self.stage = "snapshot", [], "loading"
        self.fallback_reason, self.explanation = cause.reason, str(cause)
        self.derived, self.amends = Derived(settings=self.derived.settings, rebuild=self.derived.rebuild), None
        self.attempt += 1
