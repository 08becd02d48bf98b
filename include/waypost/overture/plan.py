"""How a release is to be loaded, and what came of it."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from waypost.errors import WaypostError
from waypost.overture.releases import File
from waypost.overture.shapes import Shape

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

# The checkpoints that follow those of the partitions.
FINISHED, RECONCILED = "finished", "reconciled"
# Raise it when a row's hash or its stored text would come out differently. The next release is then written whole.
HASHING = 2
# Of the types that have one kind of geometry.
DIMENSIONS = {
    **dict.fromkeys(("address", "connector", "division", "place"), 0),
    **dict.fromkeys(("division_boundary", "segment"), 1),
    **dict.fromkeys(("bathymetry", "building", "building_part", "division_area", "land_cover"), 2),
}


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
    # These are known once it is loaded. The checksum is the sum of its row hashes, as text because JSON readers round
    # large numbers.
    rows: int | None = None
    checksums: dict[str, str] = {}
    artifact: str | None = None

    @property
    def source(self) -> File:
        return File(self.file, self.file_rows, self.file_size)


class Counts(BaseModel):
    """The changes against the predecessor. They are unknown if that was damaged."""

    added: int | None = None
    changed: int | None = None
    removed: int | None = None
    unchanged: int | None = None
    repaired: int = 0


class Contents(BaseModel):
    """What the check compares. All are numbers of features, and all but the first are estimated from a sample."""

    # By column, those that have a value.
    filled: dict[str, float]
    # By band of a quarter degree.
    longitudes: dict[str, float]
    latitudes: dict[str, float]
    at_zero: float
    # The distinct ones.
    positions: float


class Form(BaseModel):
    """How a generation's rows are stored."""

    theme: str
    type: str
    # The table's columns with their kinds, as pairs because `jsonb` keeps no order of keys.
    declared: list[tuple[str, str]]
    # The setting `columns`.
    wanted: list[str] | None = None
    shapes: list[Shape] = []
    hashing: int = HASHING

    @property
    def columns(self) -> dict[str, str]:
        return dict(self.declared)

    @property
    def has_points(self) -> bool:
        return DIMENSIONS.get(self.type) == 0


class Baseline(BaseModel):
    """The generation that `changes` compares with. Its rows stay for as long as that can be asked."""

    generation: int
    stored_in: int
    release: str
    shapes: list[Shape]


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    release: str
    predecessor: str | None
    mode: Literal["delta", "snapshot"] = "delta"
    fallback_reason: Reason | None = None
    explanation: str = ""
    # The tables that this generation patches in place, and does not write anew.
    patched: list[str] = []
    changelog: str | None = None
    schema_version: str | None
    schema_fingerprint: str
    form: Form
    baseline: Baseline | None = None
    added_columns: dict[str, str]
    area: dict[str, Any]
    area_fingerprint: str
    partitions: list[Partition]
    # Of a release of plain files, all of them, since some may have no partition.
    files: list[str] = []
    timings: dict[str, float] = {}

    def as_snapshot(self, cause: NeedsSnapshotError) -> Self:
        why = {"fallback_reason": cause.reason, "explanation": str(cause)}
        return self.model_copy(update={"mode": "snapshot", "patched": [], **why})


class Loaded(Plan):
    model_config = ConfigDict(frozen=False)

    row_count: int
    bytes_read: int
    counts: Counts = Counts()
    contents: Contents | None = None
    licences: list[str] = []
    datasets: list[dict[str, Any]] = []
    # What Postgres's own hashes of the stored values sum to, and how many rows of the table it does not see.
    seal: str | None = None
    closed_rows: int = 0

    @property
    def checksum(self) -> int:
        return sum(int(checksum) for partition in self.partitions for checksum in partition.checksums.values())


def edition_of(record: dict[str, Any]) -> object:
    return record["release"], record["area_fingerprint"], record["form"]["wanted"]
