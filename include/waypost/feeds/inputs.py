"""The files behind a run's snapshot."""

from pathlib import Path

from waypost.registry import catalog
from waypost.registry.context import Registry
from waypost.registry.runs import Run
from waypost.store.database import Connection


def slot_files(registry: Registry, connection: Connection, run: Run, slot: str) -> dict[str, Path]:
    """By asset, in the order that they are bound. An optional asset with no version is left out."""
    versions = run.versions(slot)
    return {
        key: registry.blobs.intact_path(catalog.get_version(connection, versions[key]).digest, key)
        for binding in registry.config.wiring.bindings[run.pipeline]
        if binding.slot == slot and (key := binding.asset) in versions
    }


def all_slot_files(registry: Registry, connection: Connection, run: Run) -> dict[str, list[Path]]:
    return {slot: list(slot_files(registry, connection, run, slot).values()) for slot in run.slots}
