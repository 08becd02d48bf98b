"""The time, and the zone in which days begin, schedules fire and files show it."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

DEFAULT_ZONE = "Europe/Zurich"
_UNITS = (("year", 365.25 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))

_zone = ZoneInfo(DEFAULT_ZONE)


def zone() -> ZoneInfo:
    return _zone


def use_zone(name: str) -> None:
    """Set the zone for the whole process, which serves one configuration."""
    global _zone
    _zone = ZoneInfo(name)


def zone_named(name: str) -> str | None:
    """Its right spelling, in whatever case it is given."""
    return _zones().get(name.lower())


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def now() -> datetime:
    return datetime.now(UTC)


def day_of(moment: datetime) -> date:
    return moment.astimezone(_zone).date()


def today() -> date:
    return day_of(now())


def end_of(day: date) -> datetime:
    return datetime.combine(day + timedelta(days=1), time.min, _zone)


def iso(moment: datetime | None) -> str | None:
    return moment.astimezone(_zone).isoformat(timespec="milliseconds") if moment else None


def lasting(seconds: float) -> str:
    """A length of time in the largest unit of which there are two, such as `90 minutes` or `3 days`."""
    unit, length = next(
        ((unit, length) for unit, length in _UNITS if seconds >= max(length, 2 * length - 60)), ("second", 1)
    )
    count = max(0, int(seconds // length))
    return f"1 {unit}" if count == 1 else f"{count} {unit}s"
