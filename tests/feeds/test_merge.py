import json
from collections import Counter
from random import Random

import pytest

from support.feeds import EXTRAS, FEED, column, edited, rows, unzipped, zipped
from waypost.errors import BadInputError

FULL = FEED | EXTRAS
# The same ids for other things.
OTHER = edited(edited(FULL, "agency.txt", "Lake Buses", "Hill Trams"), "stops.txt", "47.", "46.")


def test_every_reference_follows_a_renamed_id(desk):
    out = desk.merged(FULL, edited(OTHER, "feed_info.txt", "de,20270101,v1", "fr,20260101,v2"))
    ours = unzipped(zipped(FULL))
    for table in (name.removesuffix(".txt") for name in FULL if name.endswith(".txt") and name != "feed_info.txt"):
        first, second = rows(ours, table), rows(out, table)[len(rows(ours, table)) :]
        assert rows(out, table)[: len(first)] == first
        for before, after in zip(first, second, strict=True):
            named = [name for name in before if name.endswith("_id") or name == "parent_station"]
            assert [after[name] for name in named] == [before[name] and f"b:{before[name]}" for name in named]
    assert [feature["id"] for feature in json.loads(out["locations.geojson"])["features"]] == ["L", "b:L"]
    assert column(out, "feed_info", "feed_lang", "feed_start_date", "feed_version") == [("mul", "20260101", "v1+v2")]


def test_a_new_id_takes_nobodys_place(desk):
    third = edited(edited(OTHER, "trips.txt", "T2", "b:T1~"), "stop_times.txt", "T2", "b:T1~")
    second = edited(edited(OTHER, "trips.txt", "T2", "b:T1"), "stop_times.txt", "T2", "b:T1")
    plain = dict.fromkeys(EXTRAS)
    out = desk.merged(FEED, second | plain, third | plain)
    calls = Counter(column(out, "stop_times", "trip_id"))
    assert calls == {"T1": 3, "T2": 2, "b:T1~~": 3, "b:T1": 2, "c:T1": 3, "b:T1~": 2}


def test_equal_stops_and_agencies_are_kept_once_but_not_under_different_stations(desk):
    ours = FEED | {"stops.txt": FEED["stops.txt"].replace(",Z\n", ",\n").replace(",Y\n", ",\n")}
    out = desk.merged(ours, edited(ours, "stops.txt", "P,Zürich,", "P,Bern,"))
    assert column(out, "agency", "agency_id") == ["A"]
    assert column(out, "stops", "stop_id", "parent_station")[2:] == [
        ("2", ""),
        ("007", ""),
        ("b:P", ""),
        ("b:1", "b:P"),
    ]
    assert column(out, "stop_times", "stop_id")[5:8] == ["b:1", "2", "007"]


@pytest.mark.parametrize("prefix", ["", "x-"])
def test_partial_feeds_refer_to_the_others_ids(desk, prefix):
    night = {
        "routes.txt": "route_id,route_type,vendor_note\nR1,0,night\n",
        "trips.txt": "route_id,service_id,trip_id\nR1,week,N1\n",
        "stop_times.txt": "trip_id,arrival_time,stop_id,stop_sequence\nN1,01:00:00,1,1\nN1,01:10:00,2,2\n",
    }
    additions = {
        "shapes.txt": FEED["shapes.txt"],
        "calendar_dates.txt": "service_id,date,exception_type\nweek,20270201,2",
    }
    settings = f'id_prefixes."a/schedule" = "{prefix}"' if prefix else ""
    out = desk.merged(FEED | {"shapes.txt": None}, night, additions, settings=settings)
    route = "R1" if prefix else "b:R1"
    assert column(out, "routes", "route_id", "agency_id", "vendor_note")[-1] == (route, f"{prefix}A", "night")
    assert column(out, "trips", "route_id", "service_id", "shape_id")[1:] == [
        (f"{prefix}R2", f"{prefix}extra", "H2"),
        (route, f"{prefix}week", ""),
    ]
    assert column(out, "stop_times", "stop_id")[-2:] == [f"{prefix}1", f"{prefix}2"]
    assert column(out, "calendar_dates", "service_id", "date")[-1] == (f"{prefix}week", "20270201")
    with pytest.raises(BadInputError, match=r"lacks trips\.txt"):
        desk.push("b/schedule", night | {"trips.txt": None})


def test_agencies_get_ids_networks_one_form_and_time_zones_must_agree(desk):
    anonymous = FEED | {
        "agency.txt": "agency_name,agency_timezone\nHill,Europe/Zurich",
        "routes.txt": "route_id,route_type,network_id\nR1,3,N\nR2,3,\n",
    }
    networks = {"networks.txt": "network_id\nN", "route_networks.txt": "network_id,route_id\nN,R1"}
    out = desk.merged(FEED | networks, anonymous)
    assert column(out, "routes", "agency_id") == ["A", "A", "b:agency", "b:agency"]
    assert "network_id" not in rows(out, "routes")[0]
    assert column(out, "route_networks", "network_id", "route_id") == [("N", "R1"), ("b:N", "b:R1")]
    with pytest.raises(BadInputError, match="different time zones"):
        desk.merged(FEED, edited(FEED, "agency.txt", "Europe/Zurich", "Europe/London"))


@pytest.mark.parametrize("seed", range(4))
def test_each_trip_keeps_its_own_stops_whichever_ids_collide(desk, seed):
    random, feeds, expected = Random(seed), [], []
    pool = ["1", "2", "3", "b:1", "b:2", "c:1", "b:1~", "c:b:1"]
    for vendor in "abc":
        stops = {stop: random.choice(["shared", vendor]) + stop for stop in random.sample(pool, 5)}
        trips = {trip: random.sample(sorted(stops), 3) for trip in random.sample(pool, 4)}
        calls = [f"{trip},08:00:00,{stop},{at}" for trip, path in trips.items() for at, stop in enumerate(path)]
        feeds.append(
            FEED
            | {
                "stops.txt": "\n".join(["stop_id,stop_name", *map(",".join, stops.items())]),
                "trips.txt": "\n".join(["route_id,service_id,trip_id", *(f"R1,week,{trip}" for trip in trips)]),
                "stop_times.txt": "\n".join(["trip_id,arrival_time,stop_id,stop_sequence", *calls]),
            }
        )
        expected += [[stops[stop] for stop in path] for path in trips.values()]
    out = desk.merged(*feeds)
    names, calls = dict(column(out, "stops", "stop_id", "stop_name")), column(out, "stop_times", "trip_id", "stop_id")
    assert [[names[stop] for of, stop in calls if of == trip] for trip in column(out, "trips", "trip_id")] == expected


def test_real_feeds_merge_whole(desk, real_data):
    feeds = [
        (real_data / f"gtfs/{name}.zip").read_bytes()
        for name in ("wta-2026-02", "wta-2023-06-12-flat", "humboldt-flex")
    ]
    out = desk.merged(*feeds)
    assert out["stop_times.txt"].count(b"\n") - 1 == 78637 + 52416 + 4
