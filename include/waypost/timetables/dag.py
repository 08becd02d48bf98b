"""
### A timetable

Publishes a GTFS feed as the views and functions of the schema `timetable_<name>`, in one step. Until `load_and_publish`
succeeds, readers see the previous timetable. Files that did not change are not loaded again.

The daily run, and one that you trigger, fetches the feed first if it has a URL. The registry host starts a run named
`window__…` when the feed has a new version. It ends at `plan` if nothing changed.

**If `load_and_publish` holds the result**, its log has the reasons. `waypost approve timetable_<name>` publishes it,
and a later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. It goes on with the files that it had not finished.

**A backfill** has no meaning here: a run always takes the latest version.
"""

from waypost.lifecycle.dataset import Dataset
from waypost.orchestration.followers import follower_graph
from waypost.orchestration.tasks import on_first_use

runs = on_first_use("waypost.timetables.runs")


def graph(timetable: Dataset) -> None:
    follower_graph(timetable, runs, "load_and_publish")
