"""What a feed amounts to, for telling ordinary change from a vendor's bad day."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from waypost.lifecycle.checks import Finding, Measure

if TYPE_CHECKING:
    from waypost.formats.gtfs.calendar import Calendar
    from waypost.formats.gtfs.reader import Feed
    from waypost.store.duck import Duck

Profile = dict[str, Any]

_ROWS_TOLERANCE = 0.5
_SHARE_TOLERANCE, _SHARE_FLOOR = 0.2, 0.5
_MOVE_KILOMETRES = 25
_COLUMN_OF = {"stops_located": "stop_lat", "stops_named": "stop_name"}


def profile_of(duck: Duck, query: str, feed: Feed, calendar: Calendar) -> Profile:
    """`query` is `sql/lifecycle/profile.sql` with its tables named."""
    first_day, last_day = [day.isoformat() for day in calendar.span() or ()] or (None, None)
    absent = sorted({*_COLUMN_OF.values()} - {*feed.header("stops.txt")})
    found = duck.rows(query, calendar.idle_services().to_pylist())[0]
    return found | {"first_day": first_day, "last_day": last_day, "absent_columns": absent}


def measures_of(key: str, profile: Profile) -> Iterator[Measure]:
    """Its service is compared by date instead, since a feed that drops a past period loses most of its trips."""
    # A partial feed may leave its calendar, its trips or its stops' details to the others.
    is_whole = profile["trips"] and profile["stop_times"]
    for table in ("stops", "routes", *(() if is_whole and profile["last_day"] else ("trips", "stop_times"))):
        yield Measure(key, table.replace("_", " "), profile[table], _ROWS_TOLERANCE)
    floor = _SHARE_FLOOR if is_whole else 0
    shares = [
        ("stops have a position on Earth", "stops_located", "stops_to_locate", _SHARE_TOLERANCE, floor),
        ("stops have a name", "stops_named", "stops_to_locate", _SHARE_TOLERANCE, floor),
        ("routes have a name", "routes_named", "routes", _SHARE_TOLERANCE, 0),
        # Many feeds time only their main stops.
        ("stop times have a time", "stop_times_timed", "stop_times", _ROWS_TOLERANCE, 0),
    ]
    if is_whole:
        shares.append(("trips have stop times", "trips_timed", "trips", _SHARE_TOLERANCE, 0))
        # Trips of a past or a later season may stay in the file, so this has only a floor.
        shares.append(("trips have stop times and a day of service", "trips_that_run", "trips", 1, floor))
    for what, count, of, tolerance, least in shares:
        if count in profile and profile[of]:
            # A feed that has never had such a column has lost nothing.
            is_given = _COLUMN_OF.get(count) not in profile.get("absent_columns", ())
            yield Measure(key, what, profile[count], tolerance, profile[of], least if is_given else 0)


def moves(key: str, now: Profile, before: Profile) -> Iterator[Finding]:
    """Whether the feed went elsewhere."""
    if now["stops_located"] and before["stops_located"]:
        distance = math.dist(now["centre"], before["centre"])
        if distance > _MOVE_KILOMETRES + 2 * before["radius"]:
            at, was = (f"{one['lat']:.3f}, {one['lon']:.3f}" for one in (now, before))
            message = f"{key}: its stops moved by {distance:,.0f} km, to around {at}, against {was} published."
            yield Finding("error", "moved", message, now["stops_located"])


def shortenings(key: str, now: Profile, before: Profile) -> Iterator[Finding]:
    """Whether its trips lost most of their calls."""
    calls, earlier = (one["stop_times"] / max(one["trips"], 1) for one in (now, before))
    if now["trips"] and calls < (1 - _ROWS_TOLERANCE) * earlier:
        told = f"{now['stop_times']:,} stop times, against {before['stop_times']:,} published"
        message = f"{key}: its trips make {calls:.1f} calls each, and made {earlier:.1f}: {told}."
        yield Finding("error", "shrank", message, now["stop_times"])
