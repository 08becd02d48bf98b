"""
### An Overture type

Follows Overture's releases of one type for the configured area, and publishes `current`, `changes` and `releases` in
the schema `overture_<name>`. Until `publish` succeeds, readers see the previous release.

`preflight` logs its reason. A `delta` starts from what is published. When it cannot, the run takes a `snapshot`
instead. If the cause shows only midway, the group `fallback` does that within the same run.

**If `publish` holds the result**, its log has the figures. `waypost approve overture_<name>` publishes it,
`waypost reject overture_<name>` turns it down, and a later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Finished partitions are not loaded again, by this run or by the next one for the same release.

**A backfill** applies the newest release on or before each date. Its runs take turns, and never go backwards.

**After `waypost rollback overture_<name>`**, runs leave the rolled-back release alone unless `release` names it.
"""

from airflow.sdk import TaskGroup

from waypost.kinds import config_file
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.tasks import ANY_PATH
from waypost.overture import tasks
from waypost.overture.dataset import Overture

PARAMS = {"release": tasks.RELEASE, "force_snapshot": tasks.FORCE_SNAPSHOT}

for dataset in configured(config_file(), Overture):
    with dag_of(dataset, __doc__, "overture", PARAMS):
        discovered = tasks.discover()
        planned = tasks.preflight(discovered)
        discovered >> tasks.wait_for_turn() >> planned
        up_to_date, delta, snapshot = (tasks.taken.override(task_id=mode)(planned) for mode in tasks.MODES)
        tasks.choose_mode(planned) >> [up_to_date, delta, snapshot]

        # It finishes with nothing to load too, when an earlier run left every checkpoint.
        reconciled = tasks.load(tasks.list_partitions([delta, snapshot]), trigger_rule=ANY_PATH)
        with TaskGroup("fallback"):
            reloaded = tasks.load(reconciled)

        published = tasks.publish.override(trigger_rule=ANY_PATH)(reconciled["generation"])
        end_after([reloaded >> published, up_to_date], dataset)
