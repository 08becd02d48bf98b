"""The parts that every dataset's page has: state, current run, findings and history."""

from functools import partial
from typing import Any

from fastapi import Request, Response

from waypost.lifecycle import actions, checks, datasets, generations, runs
from waypost.lifecycle.choices import choices_of
from waypost.lifecycle.dataset import Dataset, Document
from waypost.lifecycle.status import details_of
from waypost.lifecycle.survey import Survey
from waypost.store.database import Connection
from waypost.web import access, activity
from waypost.web.paging import Paged, paged
from waypost.web.rendering import page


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
    survey, details = Survey(connection, dataset.config, [dataset]), details_of(status, dataset)
    head = survey.heads[name]
    history = history or paged(request, "runs", partial(runs.recent, connection, dag_id))
    ended = [told["last_run"]["run_id"]] if told and told["last_run"] else []
    ended += [run.run_id for run in history.items if run.error]
    sources = head.generation.record.get("sources", {}).values() if head.generation else ()
    noted = runs.named(connection, [runs.Key(dag_id, run.run_id) for run in history.items if run.run_id])
    return page(
        request,
        template,
        dataset=dataset,
        siblings=[one for one in datasets.all_in(dataset.config) if type(one) is type(dataset) and one.name != name],
        told=told,
        details=details,
        figures=dataset.headline(details, {}),
        head=head,
        inputs={key: status["assets"].get(key) for key in dataset.input_assets},
        served_versions={source["asset"]: source["version"] for source in sources},
        current=activity.current_run(connection, dag_id) if dataset.has_dag else None,
        is_due=dataset.window in survey.open_windows,
        has_host=survey.has_host,
        choices=choices_of(survey, dataset),
        holds={run.run_id: run for run in noted.values() if run.held_because is not None},
        actions=paged(request, "actions", partial(actions.recent, connection, name), 8),
        history=history,
        tasks=activity.tasks_by_run(dag_id, [run_id for run_id in ended if run_id]),
        warnings=checks.warnings_by_run(connection, name),
        published=paged(request, "published", partial(generations.recently_published, connection, name), 8),
        can_run=dataset.has_dag and access.can_run(user, dag_id),
        **particular,
    )
