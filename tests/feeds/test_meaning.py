"""Whatever is merged and removed, each trip that is left tells a rider the same."""

import json
from itertools import combinations_with_replacement
from random import Random

import pytest

from support.feeds import column
from support.meaning import Meaning
from support.random_feeds import random_feed
from waypost.errors import BadInputError

PACIFIC = (
    "caltrain-2023",
    "humboldt-flex",
    "soundtransit-2024-12",
    "wta-2023-06-11-nested",
    "wta-2023-06-12-flat",
    "wta-2026-02",
)


def new_errors(run):
    assert run.report["validation"]["validated"]
    notices = run.report["validation"]["notices"]
    return [one for one in notices if one["severity"] == "error" and one["count"] > sum(one["in_inputs"].values())]


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(6, 30))])
def test_each_remaining_trip_keeps_its_stops_times_dates_and_fare(desk, seed):
    random = Random(seed)
    feeds = [random_feed(random, vendor) for vendor in "abc"[: random.randint(1, 3)]]
    whole = Meaning(desk.merged(*feeds))
    named = {
        "routes": random.sample(sorted(whole.routes), random.randint(0, 1)),
        "stops": random.sample(sorted(whole.stops), len(feeds)),
        "trips": random.sample(column(whole.files, "trips", "trip_id"), 1),
        "services": random.sample(column(whole.files, "calendar", "service_id"), len(feeds) // 3),
    }
    settings = "".join(f"remove_{kind} = {json.dumps(keys)}\n" for kind, keys in named.items())
    try:
        reduced = Meaning(desk.merged(*feeds, settings=settings))
        assert new_errors(desk.last("p")) == []
    except BadInputError as error:
        # Then no trip may have been meant to stay.
        reduced = Meaning({})
        if "lacks trips.txt" not in str(error):
            raise
    merged_trips, left = ({trip["trip_headsign"]: trip for trip in one.rows("trips")} for one in (whole, reduced))

    for own in map(Meaning, feeds):
        for trip in own.rows("trips"):
            merged = merged_trips[trip["trip_headsign"]]
            assert whole.of(merged, whole.calls(merged)) == own.of(trip, own.calls(trip))
            stops = [whole.stops[call["stop_id"]] for call in whole.calls(merged)]
            kept = [
                call
                for call, stop in zip(own.calls(trip), stops, strict=True)
                if not {stop["stop_id"], stop["parent_station"]} & set(named["stops"])
            ]
            is_named = any(merged[f"{kind}_id"] in named[f"{kind}s"] for kind in ("route", "trip", "service"))
            after = left.pop(trip["trip_headsign"], None)
            assert (after is None) == (is_named or len(kept) < 2)
            if after:
                found, expected = reduced.of(after, reduced.calls(after)), own.of(trip, kept)
                # An end that had no time has its estimate, and these trips take five minutes from stop to stop.
                first, *_ = own.of(trip, own.calls(trip))["times"]
                for end in (0, -1):
                    expected["times"][end] = [start + 60 * int(kept[end]["stop_sequence"]) for start in first]
                assert found == expected
    assert left == {}


@pytest.mark.long
@pytest.mark.parametrize("names", [*combinations_with_replacement(PACIFIC, 2), ("aguascalientes",) * 2], ids="+".join)
def test_merging_any_two_real_feeds_adds_no_error(desk, real_data, names):
    desk.merged(*((real_data / f"gtfs/{name}.zip").read_bytes() for name in names))
    assert new_errors(desk.last("p")) == []


def test_sound_transits_youth_fare_stays_its_own_and_caltrain_shares_its_stops_with_itself(desk, real_data):
    caltrain, sound = (
        (real_data / f"gtfs/{name}.zip").read_bytes() for name in ("caltrain-2023", "soundtransit-2024-12")
    )
    out = desk.merged(caltrain, caltrain, sound)
    assert "stop" not in desk.last("p").report["merge"]["b/schedule"]["renamed"]
    priced = set(column(out, "fare_leg_rules", "network_id"))
    routes = {route for network, route in column(out, "route_networks", "network_id", "route_id") if network in priced}
    assert "" not in priced
    assert {agency for route, agency in column(out, "routes", "route_id", "agency_id") if route in routes} == {"40"}
