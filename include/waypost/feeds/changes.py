"""Diffs between a registry's versions, and of each schedule run."""

import logging
from typing import Any

from waypost.config.wiring import output_key
from waypost.diffs.comparing import Diff, Side, compare_feeds
from waypost.diffs.wording import headline
from waypost.errors import RefusedError
from waypost.lifecycle import generations
from waypost.registry import catalog
from waypost.registry.context import Registry
from waypost.store.database import Connection
from waypost.tabular.text import PLAINLY

log = logging.getLogger(__name__)


def version_named(connection: Connection, name: str) -> catalog.Version:
    """`KEY` is the latest, and `KEY@N` an earlier one."""
    key, _, number = name.partition("@")
    if number and not number.isdecimal():
        raise RefusedError(f"{name} names no version. Write {key}@N, with a number that `waypost versions` lists.")
    return catalog.find_version(connection, key, int(number) if number else None)


def side_named(registry: Registry, name: str) -> Side:
    """Also `KEY@held`, for an output that waits for approval."""
    with registry.connect() as connection:
        if name.endswith("@held"):
            key = name.removesuffix("@held")
            return Side(name, registry.blobs.intact_path(generations.held_output(connection, key), key), PLAINLY)
        version = version_named(connection, name)
    return Side(f"{version.asset}@{version.id}", *registry.file_of(version))


def of_generation(registry: Registry, connection: Connection, pipeline: str, generation_id: int) -> Diff | None:
    """Against what was served when it was planned. None for a first result, and for one that was not kept."""
    generation, key = generations.get(connection, generation_id), output_key(pipeline)
    if generation.predecessor is None or "outputs" not in generation.record:
        return None
    try:
        old, new = (
            Side(f"generation {one.id}", registry.blobs.intact_path(one.record["outputs"][key]["digest"], key), PLAINLY)
            for one in (generations.get(connection, generation.predecessor), generation)
        )
        found: dict[str, Any] = compare_feeds(old, new)
    except RefusedError as error:
        # The result stands without it.
        log.warning("What changed is not known. %s", error)
        return None
    log.info("%s", headline(found))
    return found
