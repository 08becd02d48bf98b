"""Time as the published files show it: Swiss local time."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZURICH = ZoneInfo("Europe/Zurich")


def now() -> datetime:
    return datetime.now(ZURICH)


def day_of(moment: datetime) -> date:
    return moment.astimezone(ZURICH).date()


def today() -> date:
    return day_of(now())


def end_of(day: date) -> datetime:
    return datetime.combine(day + timedelta(days=1), time.min, ZURICH)


def iso(moment: datetime | None) -> str | None:
    return moment.astimezone(ZURICH).isoformat(timespec="milliseconds") if moment else None
