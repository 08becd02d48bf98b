"""How a release is to be loaded, and what came of it."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from waypost.errors import WaypostError
from waypost.overture.releases import File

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


class Partition(BaseModel):
    """Some row groups of one release file: the unit of work and of resuming."""

    file: str
    file_rows: int | None
    file_size: int | None
    row_groups: list[int]
    # Its link has a login or a query. Those are secrets, so they are not stored but read from the catalog again.
    is_signed: bool = False
    # These are known once it is loaded. A checksum is the sum of a table's row hashes, as text because JSON readers
    # round large numbers.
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


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    release: str
    predecessor: str | None
    mode: Literal["delta", "snapshot"] = "delta"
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
    timings: dict[str, float] = {}

    def as_snapshot(self, cause: NeedsSnapshotError) -> Self:
        why = {"fallback_reason": cause.reason, "explanation": str(cause)}
        return self.model_copy(update={"mode": "snapshot", "patched": [], **why})


class Loaded(Plan):
    model_config = ConfigDict(frozen=False)

    row_count: int
    bytes_read: int
    counts: Counts = Counts()
    licences: list[str] = []
    datasets: list[dict[str, Any]] = []

    def checksum(self, table: str) -> int:
        return sum(int(partition.checksums[table]) for partition in self.partitions)
