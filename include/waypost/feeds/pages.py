"""A feed pipeline, its runs and their reports."""

from functools import partial

from fastapi import APIRouter, HTTPException, Request, Response

from waypost.feeds import change_pages, pipeline_runs
from waypost.feeds.dataset import Pipeline
from waypost.feeds.reports import arranged, warnings_in
from waypost.formats.diffs import wording
from waypost.lifecycle import datasets, runs
from waypost.web import access, activity, resources
from waypost.web.dataset_page import dataset_page
from waypost.web.paging import paged
from waypost.web.rendering import page
from waypost.web.templating import templates
from waypost.web.transfers import download

router = APIRouter()
router.include_router(change_pages.router)
templates.filters["warnings"] = warnings_in
templates.globals["wording"] = wording


@router.get("/registry/pipelines/{name}")
def pipeline(request: Request, name: str, user: access.User) -> Response:
    dataset = _named(name)
    with resources.with_status() as (connection, status):
        history = paged(request, "runs", partial(pipeline_runs.recent, connection, name))
        return dataset_page(request, user, connection, status, dataset, "feeds/pipeline", history)


@router.get("/registry/runs/{number}")
def run(request: Request, number: int) -> Response:
    with resources.reading() as connection:
        if (found := pipeline_runs.find(connection, number)) is None:
            raise HTTPException(404, "This run is no longer kept. Its pipeline's page lists those that are.")
        dataset = _named(found.pipeline)
        noted = runs.get(connection, dataset.dag_id, found.run_id or "")
    tasks = activity.tasks_by_run(dataset.dag_id, [found.run_id] if found.run_id else [])
    return page(
        request,
        "feeds/pipeline_run",
        dataset=dataset,
        run=found,
        report=arranged(found.report),
        tasks=tasks,
        hold=noted if noted and noted.held_because else None,
    )


@router.get("/api/pipelines/{name}/overrides/{key:path}")
def todays_overrides(name: str, key: str) -> Response:
    from waypost.feeds.todays_overrides import with_todays_ids

    with resources.registry() as registry:
        content = with_todays_ids(registry, _named(name).pipeline, key)
    return download(content, "text/csv", "overrides.csv")


def _named(name: str) -> Pipeline:
    for dataset in datasets.all_in(resources.config_or_problem()[0]):
        if isinstance(dataset, Pipeline) and dataset.pipeline == name:
            return dataset
    raise HTTPException(404, f"There is no pipeline {name}. The Registry lists those in waypost.toml.")
