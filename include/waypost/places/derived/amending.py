"""A generation that serves the published places again, because only their derived data is out of date."""

from waypost.config import PlacesConfig
from waypost.paths import Home
from waypost.places import building
from waypost.places.capacity import Need, require_capacity
from waypost.places.contract import Contract
from waypost.places.derived import profiles
from waypost.places.derived.plan import Derived, OsmSource
from waypost.places.discovery import NothingToDo
from waypost.places.tables import HASHED, LAYOUT
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.generations import Generation, Head


def plan(
    connection: Connection,
    home: Home,
    config: PlacesConfig,
    head: Head,
    idle: NothingToDo,
    derived: Derived,
    sources: dict[str, OsmSource],
    run_id: str,
) -> Generation | NothingToDo:
    """Raises NeedsSnapshotError if the release would have to be read again."""
    if head.generation is None or idle.reason == "older_than_current":
        return idle
    published = Contract.of(head.generation)
    missing = generations.missing_tables(connection, LAYOUT, head.generation.id)
    causes = {
        "It was asked for.": derived.rebuild,
        "Its settings or rules changed.": derived.settings != published.derived.settings,
        "There is a new OSM version.": _digests(sources) != _digests(published.sources),
        "One of its tables is gone.": bool(missing),
    }
    cause = next((text for text, applies in causes.items() if applies), None)
    if cause is None or HASHED.keys() & set(missing):
        return idle
    if derived.needs_profiles:
        profiles.find(home, published.partitions)
    contract = Contract.model_validate(
        published.model_dump(exclude={"token", "timings", "attempt", "bytes_read"})
        | {"mode": "delta", "fallback_reason": None, "explanation": f"Only the derived data is updated. {cause}"}
        | {"patched": list(HASHED), "amends": head.generation.id, "derived": derived, "sources": sources}
        | {"partition_rows": config.partition_rows}
    )
    if earlier := building.resumable(connection, head, contract, snapshot_only=False):
        return earlier
    require_capacity(connection, home, config, Need.of(published.row_count, dict.fromkeys(derived.settings, 1.0)))
    return building.begin(connection, head, run_id, contract)


def _digests(sources: dict[str, OsmSource]) -> list[str]:
    return [source.digest for source in sources.values()]
