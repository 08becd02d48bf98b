"""What a generation of the stops tables was built from, and why. Stored with it as JSON."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from waypost.lifecycle import planning
from waypost.lifecycle.generations import Generation
from waypost.registry.catalog import Response

RunType = Literal["complete", "atlas_cached", "atlas_cached_bootstrap"]
# The checkpoint that holds the computed blocks of the statistics.
STATISTICS = "statistics"


class Source(planning.Source):
    url: str
    response: Response
    fetched_at: datetime
    # Why the latest fetch failed, if it did: this is then the last good version.
    stale_because: str | None = None
    counts: dict[str, int] = Field(default={})


class Record(BaseModel):
    run_type: RunType
    reason: str
    explanation: str
    day: date
    border_tolerance_metres: float
    sources: dict[str, Source]
    tables_rewritten: list[str]
    tables_reused: list[str]
    valid_until: date | None = None
    verdicts: list[tuple[str, str, str | None]] = []
    artifacts: dict[str, str] = {}
    # A plan lacks the rest, and the counts of its sources. A cached run has its predecessor's time.
    preprocessed_at: datetime | None = None
    facts: dict[str, Any] = {}
    # By table, the digest of the file that it was loaded from.
    contents: dict[str, str] = {}

    @classmethod
    def of(cls, generation: Generation) -> Record:
        return cls.model_validate(generation.record or generation.plan)

    @property
    def stale_sources(self) -> list[str]:
        return [role for role, source in self.sources.items() if source.stale_because]
