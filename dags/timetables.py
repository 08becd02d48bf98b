"""
### A timetable

Publishes a GTFS feed as the views and functions of the schema `timetable_<name>`, in one step. Until `load_and_publish`
succeeds, readers see the previous timetable. Files that did not change are not loaded again.

The daily run, and one that you trigger, fetches the feed first if it has a URL. The registry host starts a run named
`window__…` when the feed has a new version. It ends at `plan` if nothing changed.

With `realtime`, the host keeps the live views current. `update_live` does so once, for when there is no host.

**If `load_and_publish` holds the result**, its log has the reasons. `waypost approve timetable_<name>` publishes it,
`waypost reject timetable_<name>` turns it down, and a later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. It goes on with the files that it had not finished.

**A backfill** has no meaning here: a run always takes the latest version.
"""

from waypost.kinds import config_file
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.following import FETCH, build_and_publish, fetch_inputs, plan
from waypost.orchestration.tasks import Work, step, time_to_fetch
from waypost.timetables.dataset import Timetable


@step()
def update_live(work: Work) -> None:
    with work.registry() as registry:
        work.dataset.update_live(registry, work.options["fetch"])


# Airflow gets a DAG for each section of waypost.toml.
for timetable in configured(config_file(), Timetable):
    with dag_of(timetable, __doc__, "timetables", params={"fetch": FETCH}):
        fetched = fetch_inputs.override(execution_timeout=time_to_fetch(timetable))()
        generation = plan()
        published = build_and_publish.override(task_id="load_and_publish")(generation)
        fetched >> generation
        end_after(published >> update_live() if timetable.section.realtime else published, timetable)
