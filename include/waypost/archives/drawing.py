"""The trend, the heat map and the time-distance diagram."""

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from waypost.lifecycle.statistics.charts import Box, Chart, Label, Line, Tone
from waypost.lifecycle.statistics.values import DASH

Row = dict[str, Any]
_WIDTH, _LEFT, _RIGHT, _ROW = 1100, 170, 20, 22
_MOST_ROUTES = 60
_GOOD, _FAIR = 0.85, 0.65


def percent(share: float | None) -> str:
    return DASH if share is None else f"{100 * share:.0f}\N{NO-BREAK SPACE}%"


def trend(days: Sequence[Row]) -> Chart:
    left, top, height, first = 50, 10, 170, days[0]["service_date"]
    count = (days[-1]["service_date"] - first).days + 1
    step = (_WIDTH - left - _RIGHT) / count
    chart = Chart(
        "By day",
        "The marks are the share on time, and the bars the share of calls that was observed.",
        _WIDTH,
        top + height + 24,
    )
    for share in (0, 0.5, 1):
        y = top + height * (1 - share)
        chart.lines.append(Line([(left, y), (_WIDTH - _RIGHT, y)], "rule"))
        chart.labels.append(Label(left - 6, y + 4, percent(share), "end"))
    points = {}
    for nth, day in enumerate(days):
        place, seen = (day["service_date"] - first).days, day["observed_share"] or 0
        x, title = left + (place + 0.5) * step, f"{day['service_date']}: {_told(day['on_time_share'], seen)}"
        chart.boxes.append(
            Box(
                x - min(0.4 * step, 30),
                top + height * (1 - seen),
                min(0.8 * step, 60),
                height * seen,
                "muted",
                0.18,
                title,
            )
        )
        if day["on_time_share"] is not None:
            points[place] = x, top + height * (1 - day["on_time_share"])
            size = min(7, max(2, step))
            chart.boxes.append(Box(x - size / 2, points[place][1] - size / 2, size, size, "accent", title=title))
        if nth % -(-len(days) // 9) == 0:
            chart.labels.append(Label(x, top + height + 17, str(day["service_date"])))
    # A day without figures breaks the line.
    for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0]):
        if len(line := [points[place] for _, place in run]) > 1:
            chart.lines.append(Line(line, "accent", 2))
    return chart


def heat_map(routes: Sequence[Row], cells: Sequence[Row]) -> Chart:
    busiest = sorted(routes, key=lambda route: -route["scheduled_calls"])[:_MOST_ROUTES]
    places = {route["route_id"]: nth for nth, route in enumerate(one for one in routes if one in busiest)}
    hours = range(min(cell["hour"] for cell in cells), max(cell["hour"] for cell in cells) + 1)
    width = min(70, (_WIDTH - _LEFT - _RIGHT) / len(hours))
    note = f"Percent on time: green from {100 * _GOOD:.0f}, and red under {100 * _FAIR:.0f}."
    note += " The paler a cell, the less of it was observed."
    more = f" These are the {_MOST_ROUTES} busiest routes." if len(routes) > _MOST_ROUTES else ""
    chart = Chart("By route and hour", note + more, _WIDTH, _ROW * (len(places) + 1) + 4)
    chart.labels.extend(Label(_LEFT + (nth + 0.5) * width, 14, f"{hour % 24:02}") for nth, hour in enumerate(hours))
    names = {route["route_id"]: route["route_name"] for route in routes}
    chart.labels.extend(
        Label(_LEFT - 8, _ROW * (nth + 1) + 15, _short(names[key]), "end") for key, nth in places.items()
    )
    for cell in (cell for cell in cells if cell["route_id"] in places):
        x, y = _LEFT + (cell["hour"] - hours.start) * width, _ROW * (places[cell["route_id"]] + 1)
        share = cell["on_time"] / cell["observed_calls"] if cell["observed_calls"] else None
        seen = cell["observed_calls"] / cell["scheduled_calls"]
        tone: Tone = "muted" if share is None else "good" if share >= _GOOD else "warn" if share >= _FAIR else "bad"
        title = f"{names[cell['route_id']]} at {cell['hour'] % 24:02}: {_told(share, seen)}"
        chart.boxes.append(Box(x + 1, y + 1, width - 2, _ROW - 2, tone, 0.1 + 0.35 * seen, title))
        chart.labels.append(Label(x + width / 2, y + 15, DASH if share is None else f"{100 * share:.0f}"))
    return chart


def time_distance(title: str, visits: Sequence[Row], origin: int) -> Chart:
    """Of one direction's visits, by trip and in order. `origin` is when the day's hours count from."""
    trips = [list(calls) for _, calls in groupby(visits, lambda visit: visit["trip_id_performed"])]
    longest = max(trips, key=len)
    metres = list(accumulate((visit["metres"] or 100 for visit in longest[1:]), initial=0))
    height = min(560, max(160, 16 * len(longest)))
    ys = [12 + height * one / (metres[-1] or 1) for one in metres]
    times = [visit[name] for visit in visits for name in ("planned", "arrival", "departure") if visit[name]]
    start, end = min(times), max(*times, min(times) + 600)

    def x_of(moment: float) -> float:
        return _LEFT + float(moment - start) / float(end - start) * (_WIDTH - _LEFT - _RIGHT)

    chart = Chart(
        title,
        "Dashed is as planned, and solid as it ran. Red is a trip that was cancelled or not seen.",
        _WIDTH,
        height + 40,
    )
    labelled: float = -_ROW
    for visit, y in zip(longest, ys, strict=True):
        if y - labelled >= 13:
            chart.lines.append(Line([(_LEFT, y), (_WIDTH - _RIGHT, y)], "rule", 0.6))
            chart.labels.append(
                Label(_LEFT - 8, (labelled := y) + 4, _short(visit["stop_name"] or visit["stop_id"]), "end")
            )
    for tick in range(origin + -(-(start - origin) // 1800) * 1800, end + 1, 1800):
        chart.lines.append(Line([(x_of(tick), 12), (x_of(tick), 12 + height)], "rule", 0.6))
        chart.labels.append(
            Label(x_of(tick), height + 30, f"{(tick - origin) // 3600 % 24:02}:{(tick - origin) // 60 % 60:02}")
        )
    for calls in trips:
        placed = _along(calls, [visit["stop_id"] for visit in longest], ys)
        real = [(x_of(visit[name]), y) for visit, y in placed for name in ("arrival", "departure") if visit[name]]
        planned, name = (
            [(x_of(visit["planned"]), y) for visit, y in placed if visit["planned"]],
            calls[0]["trip_id_performed"],
        )
        lines = Line(planned, "muted" if real else "bad", 0.8, True, name), Line(real, "accent", 1.6, title=name)
        chart.lines.extend(line for line in lines if line.points[1:])
    return chart


def _along(calls: list[Row], stops: list[str], ys: list[float]) -> list[tuple[Row, float]]:
    """Those at the axis's stops. On a loop each takes the next place of its stop."""
    placed, start = [], 0
    for visit in calls:
        if visit["stop_id"] in stops[start:]:
            start = stops.index(visit["stop_id"], start) + 1
            placed.append((visit, ys[start - 1]))
    return placed


def _told(on_time: float | None, observed: float | None) -> str:
    return f"{percent(on_time)} on time, {percent(observed)} observed"


def _short(name: str | None) -> str:
    return DASH if not name else name if len(name) <= 24 else f"{name[:23]}…"
