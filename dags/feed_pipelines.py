"""
### A schedule pipeline

Merges the GTFS feeds in its slots, applies overrides and removals, checks every reference, and publishes one zip as
the asset `out/<pipeline>`. Until `build_and_publish` succeeds, the previous zip is served.

The registry host starts a run named `window__…` when new versions have arrived and gone quiet. A run that you
trigger fetches its inputs first, unless `fetch` is false. While this DAG is paused, one run waits and covers
everything that arrives meanwhile.

**After a failure**, read the failed task's last log line.

| Failed | Do |
|---|---|
| `fetch_inputs` | Clear it with its downstream tasks once the source is repaired. |
| `take_snapshot` | A required slot has no version. Its first one starts a run by itself. |
| `build_and_publish` | A corrected input starts a run by itself. Clearing this task builds from the same snapshot. |

Any task is safe to run again. A run whose snapshot is older than the published one refuses to publish.

**A backfill** has no meaning here: a run always takes the latest versions.
"""

from typing import TYPE_CHECKING

from airflow.sdk import DAG, Asset, Param, task

from waypost.config import Config, load_config_if_any
from waypost.config.wiring import dag_id
from waypost.orchestration.defaults import on_first_use, triggered
from waypost.paths import config_path

if TYPE_CHECKING:
    from waypost.orchestration import feed_tasks as job
else:
    job = on_first_use("waypost.orchestration.feed_tasks")


def assets(keys: list[str]) -> list[Asset]:
    return [Asset(name=key, uri=f"waypost://assets/{key}", group="waypost") for key in dict.fromkeys(keys)]


def feed_dag(config: Config, pipeline: str) -> DAG:
    inputs = [binding.asset for binding in config.wiring.bindings[pipeline]]

    @task(multiple_outputs=False)
    def fetch_inputs() -> dict[str, str]:
        return job.fetch_inputs(pipeline)

    @task
    def take_snapshot() -> int | None:
        return job.take_snapshot(pipeline)

    @task(inlets=assets(inputs), outlets=assets(config.wiring.outputs(pipeline)), multiple_outputs=False)
    def build_and_publish() -> dict[str, int]:
        return job.build_and_publish()

    # Not scheduled on its assets, because Airflow drops their events while a DAG is paused.
    with DAG(
        dag_id(pipeline),
        schedule=None,
        **triggered(__doc__, "feeds"),
        params={"fetch": Param(True, type="boolean", description="Fetch the inputs first.")},
    ) as graph:
        fetch_inputs() >> take_snapshot() >> build_and_publish()
    return graph


_config = load_config_if_any(config_path())
for _name, _pipeline in _config.pipelines.items():
    if _pipeline.kind == "schedule":
        feed_dag(_config, _name)
