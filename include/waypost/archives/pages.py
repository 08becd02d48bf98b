"""An archive's page: punctuality over some days, and how the recording goes."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Annotated, Any, cast

import pyarrow as pa
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from psycopg import sql
from pydantic import BeforeValidator

from waypost import clock
from waypost.archives.dataset import Archive
from waypost.archives.report import DIAGRAM_HOURS, Grouping, Report
from waypost.archives.settings import PREFIX
from waypost.errors import BadInputError
from waypost.formats.tabular.csv_writer import as_csv
from waypost.lifecycle import generations
from waypost.lifecycle.statistics.charts import Chart
from waypost.paths import sql_file
from waypost.realtime.faults import KINDS
from waypost.store.database import Connection, records, scalar
from waypost.store.layout import exists
from waypost.timetables.settings import PREFIX as TIMETABLE
from waypost.timetables.views import zone_of
from waypost.web import access, resources
from waypost.web.dataset_page import dataset_page
from waypost.web.paging import paged
from waypost.web.transfers import download

router = APIRouter(prefix="/archives/{name}")
# A form sends a field that was left empty.
_OR_EMPTY = BeforeValidator(lambda given: given or None)
Day = Annotated[date | None, _OR_EMPTY]
_DAYS_BY_DEFAULT, _GAPS_LISTED = 28, 10


@dataclass
class Asked:
    name: str
    first: Annotated[Day, Query(alias="from")] = None
    last: Annotated[Day, Query(alias="until")] = None
    route: Annotated[str, Query(max_length=500)] = ""
    day: Annotated[Day, Query()] = None
    hour: Annotated[int | None, _OR_EMPTY, Query(ge=0, le=99)] = None

    @property
    def dataset(self) -> Archive:
        return cast("Archive", resources.any_dataset(PREFIX + self.name))


@router.get("")
def archive(request: Request, user: access.User, asked: Annotated[Asked, Depends()]) -> Response:
    dataset = asked.dataset
    with resources.with_status() as (connection, status):
        shown: dict[str, Any] = {"report": (report := _report(connection, asked)), "asked": asked, "FAULTS": KINDS}
        if report:
            schema = sql.Identifier(dataset.name)

            def ask(name: str, **values: object) -> list[dict[str, Any]]:
                values |= {
                    "dataset": dataset.name,
                    "zone": f":{report.zone.key}",
                    "first": report.first,
                    "last": report.last,
                }
                return records(
                    connection,
                    sql.SQL(sql_file(f"archives/{name}")).format(schema=schema, store=sql.SQL(report.store)),
                    values,
                )

            shown |= {
                "section": report.section(),
                "charts": report.charts(),
                "faults": ask("faults"),
                "gaps": ask("gaps", count=_GAPS_LISTED),
            }
            shown |= {
                "days": paged(request, "days", lambda count: ask("growth", count=count), 7),
                "routes": ask("routes"),
            }
            shown |= dict(zip(("when", "diagrams"), _diagrams(report, asked), strict=True))
        return dataset_page(
            request, user, connection, status, dataset, "archives/archive", DIAGRAM_HOURS=DIAGRAM_HOURS, **shown
        )


@router.get("/punctuality.csv")
def as_table(asked: Annotated[Asked, Depends()], by: Grouping = "route") -> Response:
    with resources.reading() as connection:
        report = _required(connection, asked)
        rows = [
            {name: round(one, 4) if isinstance(one, float) else one for name, one in row.items()}
            for row in report.rows(by)
        ]
    return download(
        as_csv(pa.Table.from_pylist(rows)), "text/csv", f"punctuality_by_{by}_{report.first}_{report.last}.csv"
    )


@router.get("/punctuality.pdf")
def as_document(asked: Annotated[Asked, Depends()]) -> Response:
    from waypost.lifecycle.statistics.pdf import render_report

    with resources.reading() as connection:
        report = _required(connection, asked)
        which = f", route {report.routes[0]['route_name']}" if report.route else ""
        notes = [f"Service days from {report.first} to {report.last}{which}.", report.definition]
        content = render_report(
            f"Punctuality: {asked.name}", notes, report.section(), [*report.charts(), *_diagrams(report, asked)[1]]
        )
    return download(content, "application/pdf", f"punctuality_{report.first}_{report.last}.pdf")


def _report(connection: Connection, asked: Asked) -> Report | None:
    """None before there is anything to ask."""
    dataset = asked.dataset
    store, timetable = sql.Identifier(f"{dataset.name}_store"), TIMETABLE + dataset.section.timetable
    if not (
        exists(connection, sql.Identifier(dataset.name, "days")) and generations.head(connection, timetable).generation
    ):
        return None
    newest = scalar(connection, sql.SQL("SELECT max(service_date) FROM {}.route_days").format(store))
    last = asked.last or max(filter(None, (newest, asked.first)), default=clock.today())
    first = asked.first or date.fromordinal(max(1, last.toordinal() - _DAYS_BY_DEFAULT + 1))
    if first > last:
        raise BadInputError("`until` must not be before `from`.")
    zone = zone_of(connection, timetable)
    return Report(
        partial(records, connection), store.as_string(), zone, dataset.section.on_time, first, last, asked.route or None
    )


def _required(connection: Connection, asked: Asked) -> Report:
    if not ((report := _report(connection, asked)) and report.routes):
        raise HTTPException(404, "Nothing is derived for those days.")
    return report


def _diagrams(report: Report, asked: Asked) -> tuple[tuple[date, int] | None, list[Chart]]:
    """The day and hour that they show, and one for each direction of the route."""
    if not (report.route and report.routes and (when := report.busiest(report.route, asked.day))):
        return None, []
    when = when[0], when[1] if asked.hour is None else asked.hour
    return when, list(report.diagrams(report.routes[0], *when))
