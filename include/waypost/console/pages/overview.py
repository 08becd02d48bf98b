"""Each dataset's state and last outcome."""

from functools import partial

from fastapi import APIRouter, Request, Response

from waypost import datasets
from waypost.console import resources
from waypost.console.paging import paged
from waypost.console.rendering import page
from waypost.lifecycle import runs
from waypost.lifecycle.health import STATES
from waypost.registry import alerts
from waypost.status import details_of
from waypost.store.database import is_locked

router = APIRouter()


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
        return page(
            request,
            "overview",
            cards=cards,
            rows=sorted(rows, key=lambda row: STATES.index(row[1]["state"])),
            unused=unused,
            assets=status["assets"],
            tidied=runs.last(connection, "housekeeping"),
            has_host=is_locked(connection, "host"),
            alerts=paged(request, "alerts", partial(alerts.recent, connection), 6),
        )
