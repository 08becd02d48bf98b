"""The tables of places, and the contract: the public record of a generation, which `places.releases` shows."""

from typing import Any

from pydantic import BaseModel

from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Source
from waypost.overture.plan import Loaded
from waypost.places.columns import FEATURES_TABLE
from waypost.store.layout import Layout, Table

DERIVED = {
    "search": Table("search", (), ("key",), word_lists=("words",), positions=(("lon", "lat"),), optional=True),
    "links": Table("links", (), ("id", "osm_id"), optional=True),
}
NUMBERS = "search_numbers"
_NUMBERS = Table(NUMBERS, (), (("number", "tile"),), optional=True)
LAYOUT = Layout("places", (FEATURES_TABLE, *DERIVED.values(), _NUMBERS), has_view_per_table=False)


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
    def of(cls, generation: Generation) -> Contract:
        return cls.model_validate(generation.record)
