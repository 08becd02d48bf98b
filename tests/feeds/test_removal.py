import pytest

from support.feeds import EXTRAS, FEED, column, edited, rows

FULL = FEED | EXTRAS
CALLS = "trip_id,arrival_time,departure_time,stop_id,stop_sequence,shape_dist_traveled,continuous_pickup\n"
SECOND_TRIP = "T2,25:00:00,25:00:00,2,1\nT2,25:10:00,25:10:00,007,2\n"


def test_a_route_takes_its_dependants_with_it(desk):
    out = desk.merged(FULL, settings='remove_routes = ["R2", 9]')
    assert column(out, "trips", "trip_id") == ["T1"]
    assert set(column(out, "stop_times", "trip_id")) == {"T1"}
    assert set(column(out, "shapes", "shape_id")) == {"H1"}
    assert column(out, "calendar_dates", "service_id") == ["week"]
    assert column(out, "fare_attributes", "fare_id") == ["F1"]
    assert column(out, "translations", "record_id") == ["2"]
    assert column(out, "route_colours", "route_id") == ["R1"]
    assert rows(out, "transfers") == rows(out, "frequencies") == []
    assert out["stops.txt"].decode() == FULL["stops.txt"]
    assert desk.last("p").report["removed"]["unmatched_routes"] == ["9"]


def test_a_station_takes_its_platforms_and_a_trip_goes_with_its_second_last_stop(desk):
    out = desk.merged(FULL, settings='remove_stops = ["P"]')
    assert column(out, "stops", "stop_id") == ["2", "007"]
    assert (column(out, "trips", "trip_id"), rows(out, "pathways")) == (["T1", "T2"], [])
    out = desk.merged(FULL, settings='remove_stops = ["007"]')
    assert column(out, "stop_times", "trip_id", "stop_id") == [("T1", "1"), ("T1", "2")]
    assert column(out, "fare_attributes", "fare_id") == ["F2"]


@pytest.mark.parametrize(
    ("settings", "trips", "services"),
    [
        ('remove_trips = ["T2"]', ["T1"], ["week"]),
        ('remove_services = ["extra"]', ["T1"], ["week"]),
        # A booking rule counts its days.
        ('remove_services = ["week"]', ["T2"], ["week", "extra"]),
    ],
)
def test_trips_and_services_are_removed(desk, settings, trips, services):
    out = desk.merged(FULL, settings=settings)
    assert (column(out, "trips", "trip_id"), column(out, "calendar_dates", "service_id")) == (trips, services)


def test_a_new_first_stop_gets_its_time_by_distance_and_the_frequencies_follow(desk):
    files = FEED | {
        "stop_times.txt": f"{CALLS}T1,07:58:00,08:00:00,1,1,0\nT1,,,2,2,300\n"
        f"T1,08:20:00,08:20:00,007,3,1200\n{SECOND_TRIP}",
        "frequencies.txt": "trip_id,start_time,end_time,headway_secs\nT1,8:00:00,23:58:00,1800",
    }
    out = desk.merged(files, settings='remove_stops = ["1"]')
    assert column(out, "stop_times", "arrival_time", "departure_time", "timepoint")[:2] == [
        ("08:05:00", "08:05:00", "0"),
        ("08:20:00", "08:20:00", "1"),
    ]
    assert column(out, "frequencies", "start_time", "end_time") == [("08:05:00", "24:03:00")]


def test_stopping_on_request_does_not_spread_over_a_removed_stop(desk):
    calls = (
        f"{CALLS}T1,08:00:00,08:00:00,1,1,,0\nT1,08:10:00,08:10:00,2,2,,1\nT1,08:20:00,08:20:00,007,3\n{SECOND_TRIP}"
    )
    out = desk.merged(FEED | {"stop_times.txt": calls}, settings='remove_stops = ["2"]')
    assert column(out, "stop_times", "continuous_pickup") == ["1", ""]


def test_a_fare_goes_with_one_of_its_zones_and_translations_with_their_rows(desk):
    files = edited(FULL, "stops.txt", ",P,Z", ",P,X") | {
        "fare_rules.txt": "fare_id,contains_id\nF1,X\nF1,Z\nF1,Y\nF2,Z\nF2,Y",
        "translations.txt": "table_name,field_name,language,translation,record_id,record_sub_id,field_value\n"
        "stop_times,stop_headsign,fr,a,T1,1,\nstop_times,stop_headsign,fr,b,T1,2,\n"
        "stops,stop_name,fr,c,,,Zürich Süd\nstops,stop_name,fr,d,,,Mill",
        "transfers.txt": "from_stop_id,to_stop_id,from_trip_id,transfer_type\nP,2,T1,1\n2,2,T1,1",
    }
    out = desk.merged(files, settings='remove_stops = ["1"]')
    assert (column(out, "fare_attributes", "fare_id"), column(out, "fare_rules", "fare_id")) == (["F2"], ["F2", "F2"])
    assert (column(out, "translations", "translation"), column(out, "transfers", "from_stop_id")) == (["b", "d"], ["2"])


def test_an_emptied_location_group_takes_its_trips(desk):
    files = FEED | {
        "location_groups.txt": "location_group_id\nG",
        "location_group_stops.txt": "location_group_id,stop_id\nG,1",
        "stop_times.txt": "trip_id,arrival_time,departure_time,stop_id,stop_sequence,location_group_id\n"
        f"T1,,,,1,G\nT1,,,,2,G\n{SECOND_TRIP}",
    }
    out = desk.merged(files, settings='remove_stops = ["1"]')
    assert (column(out, "trips", "trip_id"), rows(out, "location_groups")) == (["T2"], [])


@pytest.mark.parametrize(("removed", "left"), [("E2", ["in"]), ("E1", [])])
def test_a_stations_pathways_still_reach_every_platform_or_go(desk, removed, left):
    files = FEED | {
        "stops.txt": FEED["stops.txt"] + "E1,North,47.5,8.5,2,P,\nE2,South,47.5,8.5,2,P,\nN,,,,3,P,\n",
        "pathways.txt": "pathway_id,from_stop_id,to_stop_id,pathway_mode,is_bidirectional\n"
        "in,E1,1,1,1\nup,1,N,4,0\nout,N,E2,1,0",
    }
    assert column(desk.merged(files, settings=f'remove_stops = ["{removed}"]'), "pathways", "pathway_id") == left
