"""`waypost punctuality`: from a feed and a folder of messages to files, with no database."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

import click
import pyarrow as pa

from waypost.archives.deriving import Timetable, derive
from waypost.archives.drawing import percent
from waypost.archives.figures import DERIVED
from waypost.archives.files import Files, read_files
from waypost.archives.recordings import Gap
from waypost.archives.report import Report
from waypost.archives.schema import is_time, shown_columns
from waypost.archives.settings import OnTime
from waypost.archives.timetable_files import read_timetable
from waypost.errors import BadInputError
from waypost.formats.tabular.csv_writer import as_csv
from waypost.formats.tabular.text import Reading
from waypost.realtime.faults import KINDS, Faults, in_words
from waypost.realtime.runs import DAY_TURNS
from waypost.store.duck import Duck, duck_in
from waypost.web.templating import STATIC, templates
from waypost.words import counted

_ORDERS = {"stop_visits": "trip_stop_sequence", "trips_performed": "route_id"}
_ROUTES_DRAWN = 8
_ROWS_AT_ONCE = 100_000
# Trips of the day before may run until then.
_OVERNIGHT = 6 * 3600


@dataclass(frozen=True)
class Summary:
    line: str
    warnings: list[str]


def write_punctuality(feed: Path, reading: Reading, messages: Path, folder: Path, on_time: OnTime) -> Summary:
    timetable = read_timetable(feed, reading)
    zone = timetable.schedule.zone
    with (
        read_files(messages) as files,
        TemporaryDirectory(prefix="waypost-") as scratch,
        duck_in(Path(scratch)) as duck,
    ):
        days, gaps = _derive_all(duck, files, timetable, on_time)

        def ask(query: str, values: dict[str, Any]) -> list[dict[str, Any]]:
            names = re.findall(r"%\((\w+)\)s", query)
            return duck.rows(re.sub(r"%\(\w+\)s", "?", query), *(values[name] for name in names))

        report = Report(ask, "store", zone, on_time, days[0], days[-1])
        faults = files.faults.listed()
        page = _page(feed.name, report, faults, gaps)
        folder.mkdir(parents=True, exist_ok=True)
        for table in _ORDERS:
            _write_csv(duck, table, zone, folder / f"{table}.csv")
        (folder / "report.html").write_text(page, encoding="utf-8")
        total = report.total
    told = f"{percent(total['on_time_share'])} on time, with {percent(total['observed_share'])}"
    told += f" of {total['scheduled_calls']:,} calls observed"
    return Summary(
        f"{counted(len(days), 'day')}: {told}.".replace("\N{NO-BREAK SPACE}", " "), [in_words(one) for one in faults]
    )


def _derive_all(duck: Duck, files: Files, timetable: Timetable, on_time: OnTime) -> tuple[list[date], list[Gap]]:
    """Into the schema `store`. Returns the days on which something ran, and the gaps."""
    schedule, days, gaps = timetable.schedule, [], []
    quarters = {one.at // 900 * 900 for stamps in files.by_feed.values() for one in stamps if one.is_usable}
    recorded = {schedule.day_at(moment - back) for moment in quarters for back in (0, DAY_TURNS, _OVERNIGHT)}
    duck.execute("CREATE SCHEMA store")
    for day in sorted(recorded):
        found = derive(duck, files, timetable, day, on_time)
        gaps += found.gaps
        for kind, subjects in found.faults.subjects.items():
            files.faults.add(kind, subjects)
        for table in DERIVED:
            duck.execute(f"CREATE TABLE IF NOT EXISTS store.{table} AS FROM {table} LIMIT 0")
            duck.execute(f"INSERT INTO store.{table} FROM {table}")
        days += [day] if duck.count("stop_visits") else []
    # Another city's messages may well add trips of their own.
    if not duck.rows("FROM store.route_days WHERE scheduled_calls > 0 LIMIT 1"):
        raise BadInputError(_nothing_ran(files.faults, sorted({schedule.day_at(moment) for moment in quarters})))
    return days, gaps


def _nothing_ran(faults: Faults, days: list[date]) -> str:
    when = f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"
    told = " ".join(in_words(one) for one in faults.listed())
    return (
        f"The messages were sent {when}, and the feed has no trip then. Give the GTFS feed that applied. {told}".strip()
    )


def _page(title: str, report: Report, faults: list[dict[str, Any]], gaps: list[Gap]) -> str:
    busiest = sorted(report.routes, key=lambda route: -route["observed_calls"])[:_ROUTES_DRAWN]
    diagrams = [
        chart
        for route in report.routes
        if route in busiest and (when := report.busiest(route["route_id"]))
        for chart in report.diagrams(route, *when)
    ]
    listed = [
        {
            "feed": gap.feed,
            "starts": f"{datetime.fromtimestamp(gap.starts, report.zone):%Y-%m-%d %H:%M %Z}",
            "duration": timedelta(seconds=gap.ends - gap.starts),
            "cause": "The feed repeated its last message." if gap.is_frozen else "There is no usable message.",
        }
        for gap in gaps
    ]
    values = {"section": report.section(), "charts": [*report.charts(), *diagrams], "faults": faults, "gaps": listed}
    style = STATIC["console.css"].read_text(encoding="utf-8")
    return templates.get_template("archives/report.html").render(
        title=title, report=report, style=style, FAULTS=KINDS, **values
    )


def _write_csv(duck: Duck, table: str, zone: ZoneInfo, path: Path) -> None:
    order = f"service_date, trip_id_performed, {_ORDERS[table]}"
    query = f"SELECT {shown_columns(table, str)} FROM store.{table} ORDER BY {order}"
    with click.open_file(path, "wb", atomic=True) as file:
        for nth, batch in enumerate(duck.connection.sql(query).to_arrow_reader(_ROWS_AT_ONCE)):
            columns = [_local(batch[name], zone) if is_time(name) else batch[name] for name in batch.column_names]
            content = as_csv(pa.table(columns, batch.column_names))
            file.write(content.partition(b"\n")[2] if nth else content)


def _local(seconds: pa.Array, zone: ZoneInfo) -> pa.Array:
    """ISO 8601 with an offset. A day has few distinct seconds."""
    encoded = seconds.dictionary_encode()
    texts = [datetime.fromtimestamp(one, zone).isoformat() for one in encoded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(encoded.indices)
