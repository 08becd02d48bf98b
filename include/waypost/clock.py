"""Time as the published files show it: Swiss local time."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZURICH = ZoneInfo("Europe/Zurich")
_UNITS = (("year", 365.25 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))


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


def lasting(seconds: float) -> str:
    """In the largest unit of which there are two, such as `90 minutes` or `3 days`."""
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), ("second", 1))
    count = max(0, int(seconds // length))
    return f"{count} {unit}{'s' * (count != 1)}"
