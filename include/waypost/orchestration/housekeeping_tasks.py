"""The tasks of `housekeeping`."""

import logging

from pydantic import BaseModel, ConfigDict

from waypost.orchestration.connections import task_registry
from waypost.orchestration.runs import run_options
from waypost.registry import pruning

log = logging.getLogger(__name__)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")


def prune_versions() -> dict[str, int]:
    run_options(Options)
    with task_registry() as registry, registry.connect() as connection:
        runs = pruning.prune_runs(connection, registry.config)
        versions = pruning.prune_versions(connection, registry.config)
    log.info("Pruned %d runs and %d versions.", runs, versions)
    return {"runs": runs, "versions": versions}


def prune_blobs() -> int:
    with task_registry() as registry, registry.connect() as connection:
        blobs = pruning.prune_blobs(connection, registry.home, registry.config)
    log.info("Deleted %d blobs.", blobs)
    return blobs
