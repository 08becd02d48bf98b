"""
### Housekeeping

Every hour, prunes old runs and realtime versions, then deletes the blobs that nothing has named for a grace period. It
keeps each asset's latest version, and every version that a kept run or a kept generation was built from.
`[housekeeping]` in `waypost.toml` sets the ages. It also raises the alert for an overdue dataset, if no host has.

**After a failure** nothing needs doing: the next run catches up. Both tasks are safe to run again.

**A backfill** only repeats today's pruning.
"""

import logging

from waypost import datasets
from waypost.lifecycle import health, retention, runs
from waypost.lifecycle.dataset import Dataset
from waypost.orchestration.tasks import Work, deliver_alerts, step

log = logging.getLogger(__name__)


def graph(housekeeping: Dataset) -> None:
    @step(housekeeping, minutes=30)
    def prune_versions(work: Work) -> None:
        config, every = work.dataset.config, datasets.all_in(work.dataset.config)
        health.announce_changes(work.connection, work.home, every)
        deliver_alerts(work.connection)
        replayed = {key for dataset in every if dataset.cron for key in dataset.input_assets}
        pruned = (
            retention.prune_runs(work.connection, config),
            retention.prune_versions(work.connection, config, replayed),
        )
        log.info("Pruned %d runs and %d versions.", *pruned)

    @step(housekeeping, minutes=120)
    def prune_blobs(work: Work) -> None:
        log.info("Deleted %d blobs.", retention.prune_blobs(work.connection, work.home, work.dataset.config))
        runs.end(work.connection, work.key, "succeeded")

    prune_versions() >> prune_blobs()
