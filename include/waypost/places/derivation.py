"""A reconciled generation on its way to links, search documents and embeddings."""

import secrets
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from waypost.errors import RefusedError
from waypost.lifecycle.planning import Source
from waypost.overture.load import Load
from waypost.paths import PACKAGE, SQL_ROOT
from waypost.places.contract import LAYOUT, Contract, Tally
from waypost.store.digests import digest_of, fingerprint
from waypost.store.layout import Layout

# The checkpoints before and after those of the units.
DIVIDED, CONTRACT = "divided", "contract"
# The files that decide what each kind computes: patterns under `sql/places/derived`, and under the package.
_RULES = {
    "search": (("search_*",), ("places/search.py", "places/search_*")),
    "links": (("link_*", "osm_features.*"), ("places/candidates.py", "places/link_*")),
}


class Wanted(BaseModel):
    """What the generation's plan says beside how to load."""

    settings: dict[str, dict[str, Any]]
    sources: dict[str, Source]
    rebuild: bool
    unit_rows: int

    @property
    def needs_profiles(self) -> bool:
        return bool(self.settings.keys() & _RULES.keys())


class Unit(BaseModel):
    """A run of tiles: the work of one task."""

    first_tile: int
    last_tile: int
    # The partitions that have places there, in this release and in the one before.
    partitions: list[int]
    earlier_partitions: list[int]


class Division(BaseModel):
    units: list[Unit]
    # The kinds that start from the predecessor's results.
    carried: list[str]
    patches_search: bool
    texts: Tally | None
    seconds: float
    # Names the artifacts that belong to this attempt alone. Another database may count its generations alike.
    token: str = Field(default_factory=lambda: secrets.token_hex(8))


class Derivation(Load):
    @property
    def layout(self) -> Layout:
        return LAYOUT

    @cached_property
    def wanted(self) -> Wanted:
        return Wanted.model_validate(self.generation.plan)

    @cached_property
    def contract_before(self) -> Contract | None:
        return Contract.of(self.predecessor) if self.predecessor else None

    @cached_property
    def division(self) -> Division:
        if not (found := self.receipts(DIVIDED)):
            raise RefusedError("The derived data is not planned. Clear plan_derived with its downstream tasks.")
        return Division.model_validate(found[0])


def with_rules(settings: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {kind: given | ({"rules": rules(kind)} if kind in _RULES else {}) for kind, given in settings.items()}


def rules(kind: str) -> str:
    """So that an upgrade never carries over what older rules computed."""
    scripts, modules = _RULES[kind]
    files = [path for one in ("profile_macros.*", *scripts) for path in (SQL_ROOT / "places/derived").glob(one)]
    files += [path for one in ("matching/names.py", "places/records.py", *modules) for path in PACKAGE.glob(one)]
    return fingerprint(sorted(map(digest_of, files)))
