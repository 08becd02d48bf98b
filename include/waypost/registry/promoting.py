"""Send one version of an asset on to another, such as a tested feed to production."""

from typing import Any

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.registry import catalog, versioning
from waypost.registry.context import Registry
from waypost.store.digests import chunks_of


def targets(config: Config, source: str) -> list[str]:
    """The pushed assets that can take its bytes."""
    kind = config.asset(source).format
    # Assets of no format may hold anything, so only feeds are offered.
    return [
        key
        for key in config.assets
        if key != source and config.asset(key).url is None and config.asset(key).format == kind is not None
    ]


def promote(registry: Registry, source: str, target: str, number: int | None, author: str) -> dict[str, Any]:
    """Answers as a push does."""
    config = registry.config
    if config.asset(target).url:
        raise RefusedError(
            f"{target} is fetched from its `url`, which would undo a promotion. Promote to a pushed asset."
        )
    if source == target:
        raise RefusedError("Promote to another asset. To go back to an earlier version, use `waypost rollback`.")
    with registry.connect() as connection:
        version = catalog.find_version(connection, source, number)
    path, reading = registry.file_of(version)
    origin = {"asset": source, "version": version.id, "by": author}
    return versioning.push(registry, target, chunks_of(path), version.size, reading.encoding, origin) | {
        "promoted": origin
    }
