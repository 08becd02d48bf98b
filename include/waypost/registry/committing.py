"""A new version, with its blob and its fan-out."""

from typing import Any

from waypost.registry import catalog, windows
from waypost.registry.context import Registry
from waypost.store.database import Connection, lock_until_commit
from waypost.store.digests import Payload


def add_version(
    registry: Registry, connection: Connection, key: str, payload: Payload, facts: dict[str, Any], is_first: bool
) -> int:
    """Within a transaction that holds the asset's lock. The version and its fan-out commit together."""
    # Housekeeping must not take the blob for unreferenced before this commits.
    lock_until_commit(connection, f"blobs:{payload.digest[:2]}", shared=True)
    registry.blobs.keep(payload)
    version = catalog.add_version(connection, key, payload, facts)
    bindings = registry.config.wiring.listeners.get(key, ())
    # A required slot's first version is what the pipeline has been waiting for, even if the slot does not trigger.
    woken = {binding.pipeline for binding in bindings if binding.trigger or (is_first and binding.required)}
    windows.arrive(connection, woken, key)
    return version
