"""Each dataset's state and last outcome."""

from functools import partial

from fastapi import APIRouter, Request, Response

from waypost.lifecycle import datasets, runs
from waypost.lifecycle.health import by_urgency
from waypost.lifecycle.status import details_of
from waypost.registry import alerts
from waypost.store.database import is_locked
from waypost.web import access, resources
from waypost.web.activity import tasks_by_run
from waypost.web.dataset_page import dataset_page
from waypost.web.paging import paged
from waypost.web.rendering import page

router = APIRouter()


@router.get("/datasets/{name}")
def any_dataset(request: Request, name: str, user: access.User) -> Response:
    """The page of a kind that has no page of its own."""
    with resources.with_status() as (connection, status):
        return dataset_page(request, user, connection, status, resources.dataset_named(name), "dataset")


@router.get("/")
def overview(request: Request) -> Response:
    config, stats = resources.config_or_problem()[0], resources.stats()
    cards, rows, unused = [], [], []
    with resources.with_status() as (connection, status):
        for dataset in datasets.all_in(config):
            details, told = details_of(status, dataset), status["datasets"].get(dataset.name)
            if told is None:
                unused.append(dataset)
            elif (figures := dataset.headline(details, stats)) is None:
                rows.append((dataset, told))
            else:
                cards.append((dataset, told, figures, dataset.describe(details) if details else []))
        failed = [told["last_run"] for told in status["datasets"].values() if "failed" in told["reasons_by_state"]]
        return page(
            request,
            "console/overview",
            cards=cards,
            rows=sorted(rows, key=lambda row: by_urgency(row[1]["state"])),
            unused=[one for one in unused if one.name not in status["removed"]],
            removed=status["removed"],
            tasks={run["dag_id"]: tasks_by_run(run["dag_id"], [run["run_id"]]) for run in failed if run["run_id"]},
            assets=status["assets"],
            tidied=runs.last_of_each(connection, ["housekeeping"]).get("housekeeping"),
            has_host=is_locked(connection, "host"),
            alerts=paged(request, "alerts", partial(alerts.recent, connection), 6),
        )
