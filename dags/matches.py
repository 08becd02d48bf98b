"""
### A feed matched to OpenStreetMap

Publishes the matches, routes and problems of the schema `match_<name>` in one step. Until `match_and_publish`
succeeds, readers see the previous data.

The daily run, and one that you trigger, fetches the inputs first. The registry host starts a run named `window__…` when
an input has a new version, and five minutes after the last decision on a match. It ends at `plan` if nothing changed.

**If `match_and_publish` holds the result**, its log has the figures. `waypost approve match_<name>` publishes it,
`waypost reject match_<name>` turns it down, and a later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Any task is safe to run again. A run that a newer one, or a rollback, has overtaken refuses to publish.

**A backfill** has no meaning here: a run always takes the latest versions.
"""

from waypost.kinds import config_file
from waypost.matches.dataset import Match
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.following import FETCH, build_and_publish, fetch_inputs, plan
from waypost.orchestration.tasks import time_to_fetch

# Airflow gets a DAG for each section of waypost.toml.
for match in configured(config_file(), Match):
    with dag_of(match, __doc__, "match", params={"fetch": FETCH}):
        fetched = fetch_inputs.override(execution_timeout=time_to_fetch(match))()
        generation = plan()
        published = build_and_publish.override(task_id="match_and_publish")(generation)
        fetched >> generation
        end_after(published, match)
