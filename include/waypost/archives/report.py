"""Punctuality over some days, arranged for a page, a PDF and CSV. It reads Postgres and DuckDB alike."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Any, Literal
from zoneinfo import ZoneInfo

from waypost.archives import drawing
from waypost.archives.drawing import Row, percent
from waypost.archives.figures import summed_by, with_shares
from waypost.archives.settings import OnTime
from waypost.lifecycle.statistics import panels
from waypost.lifecycle.statistics.charts import Chart
from waypost.lifecycle.statistics.panels import Figure, Panel, Section
from waypost.lifecycle.statistics.values import DASH, shown
from waypost.paths import sql_file
from waypost.realtime.schedule import origin_of

Grouping = Literal["route", "stop", "hour", "day"]
# Runs a query with `%(named)s` values.
Ask = Callable[[str, dict[str, Any]], list[Row]]
_GROUPS: dict[Grouping | None, tuple[str, tuple[str, ...]]] = {
    None: ("route_days", ()),
    "route": ("route_days", ("route_id", "route_name")),
    "day": ("route_days", ("service_date",)),
    "hour": ("route_hours", ("hour",)),
    "stop": ("route_stops", ("route_id", "route_name", "direction_id", "stop_id", "stop_name")),
}
_COLUMNS = ("On time", "Observed", "Early", "Late", "Mean delay", "Regular")
DIAGRAM_HOURS = 3


@dataclass
class Report:
    ask: Ask
    # The schema with the tables, quoted.
    store: str
    zone: ZoneInfo
    on_time: OnTime
    first: date
    last: date
    route: str | None = None

    def rows(self, by: Grouping | None) -> list[Row]:
        table, keys = _GROUPS[by]
        return self._ask(
            with_shares(summed_by(keys, self._within(table))) + (f" ORDER BY {', '.join(keys)}" if keys else "")
        )

    @cached_property
    def total(self) -> Row:
        return self.rows(None)[0]

    @cached_property
    def routes(self) -> list[Row]:
        """As people count them: 2 before 10. One that was renamed meanwhile is one route."""
        names = {
            row["route_id"]: row["route_name"]
            for row in self._ask(f"SELECT DISTINCT route_id, route_name FROM {self._within('route_days')} ORDER BY 2")
        }
        rows = self._ask(with_shares(summed_by(["route_id"], self._within("route_days"))))
        named = [row | {"route_name": names[row["route_id"]]} for row in rows]
        return sorted(named, key=lambda row: re.sub(r"\d+", lambda found: found[0].zfill(12), row["route_name"] or ""))

    @property
    def definition(self) -> str:
        return (
            f"On time is from {self.on_time.early_seconds} seconds early to {self.on_time.late_seconds} seconds late,"
            " among the scheduled calls that were observed. A headway is regular within half of the scheduled one."
        )

    def section(self) -> Section:
        total = self.total
        figures = {
            "On time": percent(total["on_time_share"]),
            f"Observed, of {total['scheduled_calls']:,} calls": percent(total["observed_share"]),
            "Mean delay": _delay(total["mean_delay"]),
            "Regular headways": percent(total["regular_share"]),
            f"Cancelled, of {total['scheduled_trips']:,} trips": shown(total["cancelled_trips"]),
            "Trips not seen": shown(total["missing_trips"]),
        }
        trips = {
            row["route_name"] or DASH: [
                row[f"{name}_trips"] for name in ("scheduled", "cancelled", "missing", "unrecorded", "added")
            ]
            + [row["skipped_calls"]]
            for row in self.routes
        }
        note = "Nothing told of a trip that was not seen. An unrecorded one was due during a gap in the recording."
        found = [
            _panel("By route", [(row["route_name"], row) for row in self.routes]),
            panels.table(
                "Trips", ("Planned", "Cancelled", "Not seen", "Unrecorded", "Added", "Skips"), trips, note, bars=False
            ),
        ]
        if self.route is not None:
            for direction, rows in groupby(self.rows("stop"), lambda row: row["direction_id"]):
                found.append(_panel(f"By stop{_towards(direction)}", _worst_first(list(rows))))
            found.append(_panel("By hour", [(f"{row['hour'] % 24:02}:00", row) for row in self.rows("hour")]))
        return Section("Punctuality", found, [Figure(*pair) for pair in figures.items()])

    def charts(self) -> list[Chart]:
        sums = ", ".join(f"sum({name})::bigint AS {name}" for name in ("on_time", "observed_calls", "scheduled_calls"))
        query = f"SELECT route_id, hour, {sums} FROM {self._within('route_hours')} GROUP BY 1, 2"
        cells = self._ask(f"{query} HAVING sum(scheduled_calls) > 0")
        return [drawing.trend(self.rows("day")), drawing.heat_map(self.routes, cells)] if cells else []

    def busiest(self, route: str, day: date | None = None) -> tuple[date, int] | None:
        """The last day on which the route was observed, or this one, and the hour from which most of it was."""
        query = f"SELECT service_date, hour, observed_calls FROM {self.store}.route_hours WHERE route_id = %(route)s"
        observed = f"{self._within('route_days')} AND route_id = %(route)s AND observed_calls > 0"
        when = "%(day)s" if day else f"(SELECT max(service_date) FROM {observed})"
        rows = self._ask(f"{query} AND service_date = {when}", route=route, day=day)
        seen = {row["hour"]: row["observed_calls"] for row in rows}
        best = max(
            sorted(seen), key=lambda hour: sum(seen.get(hour + later, 0) for later in range(DIAGRAM_HOURS)), default=0
        )
        return (rows[0]["service_date"], best) if rows else None

    def diagrams(self, route: Row, day: date, hour: int) -> Iterator[Chart]:
        query = sql_file("archives/diagram").format(store=self.store)
        visits = self._ask(query, route=route["route_id"], day=day, hour=hour, hours=DIAGRAM_HOURS)
        for direction, rows in groupby(visits, lambda visit: visit["direction_id"]):
            title = f"Route {route['route_name']}{_towards(direction)}, on {day}"
            yield drawing.time_distance(title, list(rows), origin_of(day, self.zone))

    def _within(self, table: str) -> str:
        of_route = "" if self.route is None else " AND route_id = %(route)s"
        return f"{self.store}.{table} WHERE service_date BETWEEN %(first)s AND %(last)s{of_route}"

    def _ask(self, query: str, **values: object) -> list[Row]:
        return self.ask(query, {"first": self.first, "last": self.last, "route": self.route} | values)


def _worst_first(stops: list[Row]) -> list[tuple[str, Row]]:
    """The platforms of a station are told apart by their ids."""
    names = Counter(row["stop_name"] for row in stops)
    stops.sort(key=lambda row: (row["on_time_share"] is None, row["on_time_share"]))
    return [
        (name if (name := row["stop_name"]) and names[name] == 1 else f"{name or ''} {row['stop_id']}".strip(), row)
        for row in stops
    ]


def _panel(title: str, rows: Sequence[tuple[str | None, Row]]) -> Panel:
    def cells(row: Row) -> list[str]:
        early, late = (
            row[name] / row["observed_calls"] if row["observed_calls"] else None for name in ("early", "late")
        )
        shares = row["on_time_share"], row["observed_share"], early, late
        return [*map(percent, shares), _delay(row["mean_delay"]), percent(row["regular_share"])]

    return Panel(title, _COLUMNS, [panels.Row(label or DASH, cells(row)) for label, row in rows])


def _delay(seconds: float | None) -> str:
    return DASH if seconds is None else shown(round(seconds), "s")


def _towards(direction: int | None) -> str:
    return "" if direction is None else f", direction {direction}"
