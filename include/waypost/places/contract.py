"""What a run may ask for, and the contract: the public record of a generation, which `places.releases` shows."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from waypost import clock
from waypost.lifecycle.dataset import Options
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Source
from waypost.overture import tables
from waypost.overture.plan import Loaded
from waypost.overture.releases import RELEASE_NAME, release_day
from waypost.store.layout import Table

DERIVED = {
    "search": Table("search", (), ("key",), word_lists=("words",), positions=(("lon", "lat"),), optional=True),
    "links": Table("links", (), ("id", "osm_id"), optional=True),
}
NUMBERS = "search_numbers"
_NUMBERS = Table(NUMBERS, (), (("number", "tile"),), optional=True)
LAYOUT = replace(tables.LAYOUT, tables=(*tables.LAYOUT.tables, *DERIVED.values(), _NUMBERS))


class PlacesOptions(Options):
    release: str | None = Field(
        None, pattern=f"^({RELEASE_NAME})?$", description="Such as 2026-11-18.0. Empty for the newest."
    )
    force_snapshot: bool = Field(False, description="Reload everything, even if nothing changed.")
    rebuild_derived: bool = Field(False, description="Compute links and search from nothing.")


class Tally(BaseModel):
    recomputed: int = 0
    kept: int = 0


class Derived(BaseModel):
    # For each kind that is switched on, everything but the data that its result depends on.
    settings: dict[str, dict[str, Any]]
    links_artifact: str | None = None
    counts: dict[str, Tally] = {}


class Contract(Loaded):
    sources: dict[str, Source]
    derived: Derived

    @classmethod
    def of(cls, generation: Generation) -> "Contract":
        return cls.model_validate(generation.record)


def summary(generation: Generation, is_detailed: bool = False) -> dict[str, Any]:
    """The `places` block of the status, or in detail that of `stats.json`."""
    contract = Contract.of(generation)
    shown = {"release", "predecessor", "mode", "fallback_reason", "explanation", "row_count", "schema_version"}
    return {
        **contract.model_dump(
            include=shown | {"licences", "datasets", "timings", "bytes_read"} if is_detailed else shown
        ),
        **contract.counts.model_dump(),
        "derived": {kind: tally.model_dump() for kind, tally in contract.derived.counts.items()},
        "osm_version": contract.sources["osm"].version if contract.sources else None,
        "lag_days": (clock.today() - release_day(contract.release)).days,
        "generation": generation.id,
        "run_id": generation.run_id,
        "published_at": clock.iso(generation.published_at),
    }
