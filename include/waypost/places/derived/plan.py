"""What the contract says of derived data."""

from typing import Any

from pydantic import BaseModel

from waypost.config import PlacesConfig
from waypost.paths import PACKAGE
from waypost.store.digests import fingerprint
from waypost.store.sql_files import SQL_ROOT

# Raise one when a change outside its SQL files alters what it computes.
_REVISIONS = {"search": 1, "links": 1}
_SCRIPTS = {
    "search": ("profile_macros", "search_documents"),
    "links": ("profile_macros", "osm_features", "link_records", "link_keys", "link_scores", "score_pairs"),
}


class OsmSource(BaseModel):
    asset: str
    version: int
    digest: str


class Unit(BaseModel):
    """A run of tiles: the work of one task."""

    first_tile: int
    last_tile: int
    # The partitions that have places there, in this release and in the one before.
    partitions: list[int]
    earlier_partitions: list[int]


class Tally(BaseModel):
    recomputed: int = 0
    kept: int = 0


class Derived(BaseModel):
    # For each kind that is switched on, everything but the data that its result depends on.
    settings: dict[str, dict[str, Any]] = {}
    rebuild: bool = False
    is_planned: bool = False
    is_finished: bool = False
    units: list[Unit] = []
    # The kinds that start from the predecessor's results, and of those the ones that write into its table.
    carried: list[str] = []
    patched: list[str] = []
    links_artifact: str | None = None
    counts: dict[str, Tally] = {}

    @property
    def needs_profiles(self) -> bool:
        return bool(self.settings.keys() & _SCRIPTS.keys())


def settings_of(config: PlacesConfig) -> dict[str, dict[str, Any]]:
    settings: dict[str, dict[str, Any]] = {}
    if config.search:
        settings["search"] = {"rules": rules("search")}
    if config.osm:
        limits = {"threshold": config.link_threshold, "min_confidence": config.link_min_confidence}
        settings["links"] = {"rules": rules("links"), **limits}
    if config.embeddings:
        settings["embeddings"] = {"model": config.embeddings}
    return settings


def rules(kind: str) -> str:
    """So that an upgrade never carries over what older rules computed."""
    files = [*(SQL_ROOT / f"places/derived/{name}.sql" for name in _SCRIPTS[kind]), PACKAGE / "matching/names.py"]
    return fingerprint(_REVISIONS[kind], [path.read_text(encoding="utf-8") for path in files])
