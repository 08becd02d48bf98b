"""
### A schedule pipeline

Merges the GTFS feeds in its slots, applies overrides and removals, checks every reference, and publishes one zip as
the asset `out/<pipeline>`. Until `build_and_publish` succeeds, the previous zip is served.

The registry host starts a run named `window__…` when new versions have arrived and gone quiet. A run that you
trigger fetches its inputs first, unless `fetch` is false. While this DAG is paused, one run waits and covers
everything that arrives meanwhile.

**If `build_and_publish` holds the result**, its log has the figures. `waypost approve feed_<pipeline>` publishes it,
`waypost reject feed_<pipeline>` turns it down, and a later good result replaces it.

**After another failure**, read the failed task's last log line.

| Failed | Do |
|---|---|
| `fetch_inputs` | Clear it with its downstream tasks once the source is repaired. |
| `take_snapshot` | A required slot has no version. Its first one starts a run by itself. |
| `build_and_publish` | A corrected input starts a run by itself. Clearing this task builds from the same versions. |

Any task is safe to run again. A run that a newer one, or a rollback, has overtaken refuses to publish.

**A backfill** has no meaning here: a run always takes the latest versions.
"""

from waypost.feeds.dataset import SchedulePipeline
from waypost.kinds import config_file
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.following import FETCH, build_and_publish, fetch_inputs, plan
from waypost.orchestration.tasks import time_to_fetch

# Airflow gets a DAG for each section of waypost.toml.
for feed in configured(config_file(), SchedulePipeline):
    with dag_of(feed, __doc__, "feeds", params={"fetch": FETCH}):
        fetched = fetch_inputs.override(execution_timeout=time_to_fetch(feed))()
        generation = plan.override(task_id="take_snapshot")()
        published = build_and_publish(generation)
        fetched >> generation
        end_after(published, feed)
