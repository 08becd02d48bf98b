"""
### A feed matched to OpenStreetMap

Publishes the matches, routes and problems of the schema `match_<name>` in one step. Until `match_and_publish`
succeeds, readers see the previous data.

The daily run, and one that you trigger, fetches the inputs first. The registry host starts a run named `window__…` when
an input has a new version, and five minutes after the last decision on a match. It ends at `plan` if nothing changed.

**If `match_and_publish` holds the result**, its log has the figures. `waypost approve match_<name>` publishes it, and a
later good result replaces it.

**After another failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream
tasks. Any task is safe to run again. A run that a newer one, or a rollback, has overtaken refuses to publish.

**A backfill** has no meaning here: a run always takes the latest versions.
"""

from typing import TYPE_CHECKING

from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.planning import Idle
from waypost.match.dataset import MatchOptions
from waypost.orchestration.dags import end_after
from waypost.orchestration.tasks import Work, fetch_minutes, on_first_use, step

if TYPE_CHECKING:
    from waypost.match import runs
else:
    runs = on_first_use("waypost.match.runs")


def graph(match: Dataset) -> None:
    @step(match, fetch_minutes(match))
    def fetch_inputs(work: Work) -> None:
        with work.registry() as registry:
            runs.fetch_inputs(registry, work.dataset, work.options(MatchOptions).fetch)

    @step(match)
    def plan(work: Work) -> int | str:
        """The generation, or why there is none."""
        planned = runs.plan(work.connection, work.dataset, work.key.run_id)
        return work.rests(planned)["reason"] if isinstance(planned, Idle) else planned.id

    @step(match, minutes=60)
    def match_and_publish(work: Work, generation: int | str) -> None:
        if not isinstance(generation, str):
            runs.build_and_publish(work.draft(Draft, generation), work.dataset)

    end_after(match_and_publish(fetch_inputs() >> plan()), match)
