"""The `places` block of `stats.json` and of the status."""

from typing import Any

from waypost import clock
from waypost.paths import Home
from waypost.places.contract import Contract
from waypost.places.releases import release_day
from waypost.stats import history
from waypost.stats.export import export_stats
from waypost.store import generations
from waypost.store.database import Connection, records
from waypost.store.generations import Generation
from waypost.store.sql_files import sql_file


def summary(generation: Generation) -> dict[str, Any]:
    contract = Contract.of(generation)
    shown = {"release", "predecessor", "mode", "fallback_reason", "explanation", "row_count", "schema_version"}
    return {
        **contract.model_dump(include=shown),
        **contract.counts.model_dump(),
        "derived": {kind: tally.model_dump() for kind, tally in contract.derived.counts.items()},
        "osm_version": contract.sources["osm"].version if contract.sources else None,
        "lag_days": (clock.today() - release_day(contract.release)).days,
        "generation": generation.id,
        "run_id": generation.run_id,
        "published_at": clock.iso(generation.published_at),
    }


def described(generation: Generation) -> dict[str, Any]:
    details = Contract.of(generation).model_dump(include={"licences", "datasets", "timings", "bytes_read"})
    return summary(generation) | details


def export_statistics(connection: Connection, home: Home) -> None:
    if published := generations.head(connection, "places").generation:
        document = {"places": described(published)}
        history.add(
            connection, history.Entry("places", published.run_id, clock.today(), published.id, clock.now(), document)
        )
        export_stats(connection, home)


def progress(connection: Connection) -> dict[str, Any] | None:
    """The checkpoints of the generation that is being built, or that a failed run left to resume."""
    return next(iter(records(connection, sql_file("places/progress"))), None)


def stored_bytes(connection: Connection) -> dict[str, int]:
    """By table, with its indexes and all kept generations."""
    return dict(connection.execute(sql_file("places/storage")).fetchall())
