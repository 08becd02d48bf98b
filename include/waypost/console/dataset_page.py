"""The parts that every dataset's page has: state, current run, findings and history."""

from functools import partial
from typing import Any

from fastapi import Request, Response

from waypost import datasets
from waypost.console import access, activity
from waypost.console.paging import Paged, paged
from waypost.console.rendering import page
from waypost.lifecycle import checks, generations, runs
from waypost.lifecycle.dataset import Dataset, Document
from waypost.registry import windows
from waypost.status import details_of
from waypost.store.database import Connection, is_locked


def dataset_page(
    request: Request,
    user: access.User,
    connection: Connection,
    status: Document,
    dataset: Dataset,
    template: str,
    history: Paged[Any] | None = None,
    **particular: Any,
) -> Response:
    """`template` extends `dataset.html` with what is particular to the kind. `history` replaces the DAG's runs."""
    name, dag_id, told = dataset.name, dataset.dag_id, status["datasets"].get(dataset.name)
    head = generations.head(connection, name)
    history = history or paged(request, "runs", partial(runs.recent, connection, dag_id))
    ended = [told["last_run"]["run_id"]] if told and told["last_run"] else []
    ended += [run.run_id for run in history.items if run.error]
    sources = head.generation.record.get("sources", {}).values() if head.generation else ()
    return page(
        request,
        template,
        dataset=dataset,
        siblings=[one for one in datasets.all_in(dataset.config) if type(one) is type(dataset) and one.name != name],
        told=told,
        details=details_of(status, dataset),
        head=head,
        inputs={key: status["assets"].get(key) for key in dataset.input_assets},
        served_versions={source["asset"]: source["version"] for source in sources},
        current=activity.current_run(connection, dag_id) if dataset.graph else None,
        is_due=dag_id in map(windows.dag_of, windows.open_windows(connection)),
        has_host=is_locked(connection, "host"),
        history=history,
        tasks=activity.tasks_by_run(dag_id, [run_id for run_id in ended if run_id]),
        warnings=checks.warnings_by_run(connection, name),
        published=paged(request, "published", partial(generations.recently_published, connection, name), 8),
        can_run=bool(dataset.graph) and access.can_run(user, dag_id),
        **particular,
    )
