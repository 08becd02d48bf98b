"""Two waits that `dag.test` would add to every `waypost run`. The scheduler is not affected.

Both reach into Airflow, so they apply only to the release that they were tested with. Any other runs a little slower.
"""

from typing import Any

import airflow
from airflow.models.dagrun import DagRun

_IS_KNOWN_AIRFLOW = airflow.__version__ == "3.4.1"


def skip_old_execution_apis() -> None:
    """Airflow builds routes for every past version of its task API, for seconds. Our tasks speak the newest."""
    if not _IS_KNOWN_AIRFLOW:
        return
    from airflow.api_fastapi.execution_api import versions
    from airflow.api_fastapi.execution_api.routes import dag_runs
    from cadwyn import HeadVersion, Version, VersionBundle

    # The one route that exists only in old versions.
    dag_runs.router.routes[:] = [
        route for route in dag_runs.router.routes if getattr(route, "name", "") != "get_previous_dagrun_compat"
    ]
    full = versions.bundle
    versions.bundle = VersionBundle(
        HeadVersion(), Version(full.versions[0].value), api_version_var=full.api_version_var
    )


def propagate_states_at_once(depth: int) -> None:
    """`dag.test` passes a failure or a skip one task downstream, then sleeps a second before the next."""
    if not _IS_KNOWN_AIRFLOW:
        return
    update_once = DagRun.update_state

    def update_until_settled(run: DagRun, *, session: Any) -> Any:
        for _ in range(depth):
            runnable, callback = update_once(run, session=session)
            if runnable or run.state != "running":
                break
            session.commit()
            session.expire_all()
        return runnable, callback

    DagRun.update_state = update_until_settled  # type: ignore[method-assign, assignment]
