"""
### Housekeeping

Every hour, prunes old runs, task logs and versions, then deletes the blobs that nothing has named for a grace period.
It keeps each asset's latest version, what was pushed, and what a kept run or a kept generation was built from.
`[housekeeping]` in `waypost.toml` sets the ages. It also raises the alert for an overdue dataset, if no host has.

**After a failure** nothing needs doing: the next run catches up. Both tasks are safe to run again.

**A backfill** only repeats today's pruning.
"""

import logging
from pathlib import Path

from airflow.sdk import conf

from waypost.kinds import config_file
from waypost.lifecycle import datasets, health, logs, retention, runs
from waypost.orchestration.dags import configured, dag_of
from waypost.orchestration.tasks import Work, deliver_alerts, step
from waypost.registry.health import announce_config
from waypost.store.database import is_locked
from waypost.words import counted

log = logging.getLogger("waypost.housekeeping")

_PARSING_LOG_DAYS = 7


@step(minutes=30)
def prune_versions(work: Work) -> None:
    config, every = work.dataset.config, datasets.all_in(work.dataset.config)
    health.announce_changes(work.connection, work.home, config)
    if not is_locked(work.connection, "host"):
        announce_config(work.connection, config_file().last_good()[1])
    deliver_alerts(work.connection, config)
    replayed = {key for dataset in every if dataset.cron for key in dataset.input_assets}
    pruned = (
        retention.prune_runs(work.connection, config),
        retention.prune_versions(work.connection, config, replayed),
    )
    log.info("Pruned %s and %s.", *map(counted, pruned, ("run", "version"), strict=True))
    log.info("Deleted %s of logs.", counted(_prune_logs(work), "folder"))


@step(minutes=120)
def prune_blobs(work: Work) -> None:
    log.info("Deleted %s.", counted(retention.prune_blobs(work.connection, work.home, work.dataset.config), "blob"))
    runs.end(work.connection, work.key, "succeeded")


def _prune_logs(work: Work) -> int:
    """Of Waypost's own DAGs, on this machine. Those of parsing only if the Airflow is Waypost's own."""
    config, tasks = work.dataset.config, Path(conf.get_mandatory_value("logging", "base_log_folder"))
    of_runs = (run for dataset in datasets.with_dags(config) for run in tasks.glob(f"dag_id={dataset.dag_id}/run_id=*"))
    of_parsing = work.home.root.glob("airflow/logs/dag_processor/*")
    ages = (of_runs, config.housekeeping.run_days), (of_parsing, _PARSING_LOG_DAYS)
    return sum(
        logs.prune_folders(folders, *retention.prunable(work.connection, config, days)) for folders, days in ages
    )


for housekeeping in configured(config_file(), datasets.Housekeeping):
    with dag_of(housekeeping, __doc__, None, params={}):
        prune_versions() >> prune_blobs()
