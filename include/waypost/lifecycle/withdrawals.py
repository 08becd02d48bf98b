"""The outputs that a rollback took back. Nothing that was built from one is published, or is a way back."""

from collections.abc import Iterable, Mapping
from typing import Any

from waypost.lifecycle import generations
from waypost.lifecycle.generations import Generation
from waypost.store.database import Connection

# Each is an asset and a digest, since the same bytes may be several versions.
Withdrawn = set[tuple[str, str]]


def current(connection: Connection) -> Withdrawn:
    return set(connection.execute("SELECT asset, digest FROM waypost.withdrawals"))


def used_by(generation: Generation | None, withdrawn: Withdrawn) -> dict[str, Mapping[str, Any]]:
    """Its sources that are withdrawn, by role."""
    sources = (generation.record.get("sources") or generation.plan.get("sources", {})) if generation else {}
    return {role: one for role, one in sources.items() if (one["asset"], one["digest"]) in withdrawn}


def withdraw(connection: Connection, undone: Iterable[Generation]) -> None:
    query = "INSERT INTO waypost.withdrawals VALUES (%s, %s) ON CONFLICT DO NOTHING"
    connection.cursor().executemany(query, sorted({pair for one in undone for pair in _outputs(one)}))


def restore(connection: Connection, served: Generation) -> None:
    """Its outputs count again, as do those of the served generations that were only waiting for that."""
    query = "DELETE FROM waypost.withdrawals WHERE (asset, digest) = (%s, %s)"
    if not (outputs := _outputs(served)) or not sum(connection.execute(query, one).rowcount for one in outputs):
        return
    withdrawn = current(connection)
    for other in generations.select(connection, "record ? 'outputs' AND id IN (SELECT generation FROM waypost.heads)"):
        if used_by(other, outputs) and not used_by(other, withdrawn):
            restore(connection, other)


def _outputs(generation: Generation) -> Withdrawn:
    return {(key, one["digest"]) for key, one in generation.record.get("outputs", {}).items()}
