"""
### A schedule pipeline

Merges the GTFS feeds in its slots, applies overrides and removals, checks every reference, and publishes one zip as
the asset `out/<pipeline>`. Until `build_and_publish` succeeds, the previous zip is served.

The registry host starts a run named `window__…` when new versions have arrived and gone quiet. A run that you
trigger fetches its inputs first, unless `fetch` is false. While this DAG is paused, one run waits and covers
everything that arrives meanwhile.

**If `build_and_publish` holds the result**, its log has the figures. `waypost approve feed_<pipeline>` publishes it,
and a later good result replaces it.

**After another failure**, read the failed task's last log line.

| Failed | Do |
|---|---|
| `fetch_inputs` | Clear it with its downstream tasks once the source is repaired. |
| `take_snapshot` | A required slot has no version. Its first one starts a run by itself. |
| `build_and_publish` | A corrected input starts a run by itself. Clearing this task builds from the same versions. |

Any task is safe to run again. A run that a newer one, or a rollback, has overtaken refuses to publish.

**A backfill** has no meaning here: a run always takes the latest versions.
"""

import logging
from typing import TYPE_CHECKING

from waypost.feeds.dataset import FeedOptions
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.planning import Idle
from waypost.orchestration.dags import end_after
from waypost.orchestration.tasks import Work, fetch_minutes, on_first_use, step

if TYPE_CHECKING:
    from waypost.feeds import fetching, runs
else:
    fetching, runs = on_first_use("waypost.feeds.fetching"), on_first_use("waypost.feeds.runs")

log = logging.getLogger(__name__)


def graph(feed: Dataset) -> None:
    @step(feed, fetch_minutes(feed))
    def fetch_inputs(work: Work) -> dict[str, str]:
        with work.registry() as registry:
            return fetching.fetch_inputs(registry, work.dataset.pipeline) if work.options(FeedOptions).fetch else {}

    @step(feed)
    def take_snapshot(work: Work) -> int | str:
        """The generation, or why there is none."""
        planned = runs.plan(work.connection, work.dataset, work.key.run_id)
        return work.rests(planned)["reason"] if isinstance(planned, Idle) else planned.id

    @step(feed, minutes=120)
    def build_and_publish(work: Work, generation: int | str) -> dict[str, int]:
        if isinstance(generation, str):
            return {}
        with work.registry() as registry:
            outputs = runs.build_and_publish(registry, work.connection, work.dataset, generation)
        for key, version in outputs.items():
            log.info("%s is at version %d", key, version)
        return outputs

    end_after(build_and_publish(fetch_inputs() >> take_snapshot()), feed)
