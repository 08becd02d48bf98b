"""What a generation of the stops tables was built from, and why. Stored with it as JSON."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel

from waypost.registry.catalog import Response
from waypost.store.generations import Generation

RunType = Literal["complete", "atlas_cached", "atlas_cached_bootstrap"]


class Source(BaseModel):
    asset: str
    version: int
    digest: str
    url: str
    response: Response
    fetched_at: datetime
    # Why the latest fetch failed, if it did: this is then the last good version.
    stale_because: str | None = None
    counts: dict[str, int] = {}


class Record(BaseModel):
    run_type: RunType
    reason: str
    explanation: str
    day: date
    border_tolerance_metres: float
    allow_shrink: bool = False
    sources: dict[str, Source]
    tables_rewritten: list[str]
    tables_reused: list[str]
    # The rest is known once the static tables are computed. A cached run takes it from its predecessor.
    preprocessed_at: datetime | None = None
    valid_until: date | None = None
    artifacts: dict[str, str] = {}
    facts: dict[str, Any] = {}

    @classmethod
    def of(cls, generation: Generation) -> "Record":
        return cls.model_validate(generation.record)

    @property
    def stale_sources(self) -> list[str]:
        return [role for role, source in self.sources.items() if source.stale_because]
