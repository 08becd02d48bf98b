"""
### Housekeeping

Every hour, prunes old pipeline runs and realtime versions, then deletes the blobs that no version names. It keeps each
asset's latest version, and every version that a kept run or a kept generation was built from. `[housekeeping]` in
`waypost.toml` sets the ages.

**After a failure** nothing needs doing: the next run catches up. Both tasks are safe to run again.

**A backfill** only repeats today's pruning.
"""

from typing import TYPE_CHECKING

from airflow.sdk import dag, task

from waypost.orchestration.defaults import on_first_use, scheduled

if TYPE_CHECKING:
    from waypost.orchestration import housekeeping_tasks as job
else:
    job = on_first_use("waypost.orchestration.housekeeping_tasks")


@dag(**scheduled("17 * * * *", __doc__))
def housekeeping() -> None:
    @task(multiple_outputs=False)
    def prune_versions() -> dict[str, int]:
        return job.prune_versions()

    @task
    def prune_blobs() -> int:
        return job.prune_blobs()

    prune_versions() >> prune_blobs()


housekeeping()
