import time

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from support.feeds import FEED, edited, realtime
from waypost.errors import BadInputError, RefusedError

VENDORS = """
[assets."a/schedule"]
[assets."b/schedule"]
[assets."a/updates"]
[assets.everything]
schedule = "b/schedule"
[pipelines.merged]
kind = "schedule"
slots.schedule = ["a/schedule", "b/schedule"]
remove_routes = ["b:R2"]
remove_stops = ["b:007"]
[pipelines.live]
kind = "realtime"
slots = { schedule = "out/merged", trip_updates = "a/updates", realtime = "everything" }
"""
SINGLE = '[assets.u]\n[assets.v]\n[pipelines.live]\nkind = "realtime"\nslots = { trip_updates = ["u", "v"] }\n'


def update(entity, trip, *stops, more=""):
    calls = "".join(f'stop_time_update {{ stop_id: "{stop}" }}' for stop in stops)
    return f'entity {{ id: "{entity}" trip_update {{ trip {{ trip_id: "{trip}" {more} }} {calls} }} }}'


def test_each_vendors_ids_follow_the_schedule_and_each_type_has_its_output(desk):
    desk.configure(VENDORS)
    now = int(time.time())
    desk.push("a/updates", realtime(update("1", "T1", "1", "007") + update("2", "T9", "9"), now - 30))
    with pytest.raises(RefusedError, match="without a version of out/merged"):
        desk.run("live")
    desk.push("a/schedule", FEED)
    desk.push("b/schedule", edited(edited(FEED, "stops.txt", "47.", "46."), "agency.txt", "Lake", "Hill"))
    desk.run("merged")
    assert desk.run("live").report["missing_inputs"] == ["everything"]

    both = """entity { id: "1" trip_update { trip { trip_id: "T1" route_id: "R1" }
        stop_time_update { stop_id: "2" } stop_time_update { stop_id: "007" } }
        vehicle { trip { trip_id: "T1" } stop_id: "2" } }"""
    alert = """entity { id: "x" alert {
        informed_entity { agency_id: "A" stop_id: "P" } informed_entity { route_id: "R2" } } }"""
    others = update("gone", "T2", "2") + update("added", "X", "2", more="schedule_relationship: NEW")
    desk.push("everything", realtime(both + alert + others, now))
    report = desk.run("live").report

    updates = desk.message("out/live/trip_updates")
    assert [
        (
            e.id,
            e.trip_update.trip.trip_id,
            [call.stop_id for call in e.trip_update.stop_time_update],
            e.trip_update.timestamp,
        )
        for e in updates.entity
    ] == [
        ("1", "T1", ["1", "007"], now - 30),
        ("2", "T9", ["9"], now - 30),
        ("everything:1", "b:T1", ["b:2"], 0),
        ("added", "X", ["b:2"], 0),
    ]
    assert (updates.header.timestamp, updates.entity[2].trip_update.trip.route_id) == (now, "b:R1")
    assert not any(entity.HasField("vehicle") for entity in updates.entity)
    (vehicle,) = desk.message("out/live/vehicle_positions").entity
    assert (vehicle.vehicle.trip.trip_id, vehicle.vehicle.stop_id, vehicle.HasField("trip_update")) == (
        "b:T1",
        "b:2",
        False,
    )
    (subject,) = desk.message("out/live/alerts").entity[0].alert.informed_entity
    assert (subject.agency_id, subject.stop_id) == ("b:A", "b:P")
    assert (report["unknown_trips"]["ids"], report["unknown_stops"]["ids"], report["removed_entities"]) == (
        ["T9"],
        ["9"],
        1,
    )


def test_the_header_never_falls_and_rises_with_every_change(desk):
    desk.configure(SINGLE)
    seen, start = [], int(time.time()) - 80
    for key, trip, timestamp in [("u", "A", 20), ("u", "C", 15), ("v", "B", 10), ("u", "A", 40)]:
        desk.push(key, realtime(update(trip, trip), start + timestamp))
        version = desk.run("live").outputs["out/live/trip_updates"]
        seen.append((version, desk.message("out/live/trip_updates").header.timestamp - start))
    assert [timestamp for _, timestamp in seen] == [20, 20, 21, 40]
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"error": "quota"}', "not a GTFS-Realtime"),
        (realtime(update("1", "T"), 1_700_000_000)[:-2], "cut off"),
        (b"\x12\x03\x0a\x01x", "lacks a header"),
        (realtime(timestamp=1_700_000_000_000), "not in seconds"),
    ],
)
def test_an_invalid_payload_is_recorded_and_never_the_latest(desk, content, cause):
    desk.configure(SINGLE)
    desk.push("u", good := realtime())
    with pytest.raises(BadInputError, match=cause):
        desk.push("u", content)
    assert desk.latest("u") == good
    assert desk.query("SELECT outcome FROM waypost.fetches ORDER BY id") == [("new",), ("invalid",)]


def test_a_users_step_edits_the_messages_and_its_failure_is_told_once(desk, home):
    step = home.root / "mine.py"
    step.write_text("def label(feeds):\n    feeds.messages['trip_updates'].entity[0].id = 'mine'\n")
    desk.configure(SINGLE + 'steps = ["mine.py:label"]')
    desk.push("u", realtime(update("1", "T")))
    desk.run("live")
    desk.push("u", realtime())
    assert ["IndexError" in desk.run("live").error for _ in range(2)] == [True, True]
    assert desk.message("out/live/trip_updates").entity[0].id == "mine"
    assert desk.query("SELECT event FROM waypost.alerts") == [("run_failed",)]


def test_real_captures_match_their_schedule(desk, real_data):
    files = {"trip_updates": "trip-updates", "vehicle_positions": "vehicle-positions", "alerts": "service-alerts"}
    slots = "".join(f'slots.{key} = "{key}"\n' for key in (*files, "schedule"))
    assets = "".join(f"[assets.{key}]\nexpire_after_seconds = 1e10\n" for key in (*files, "schedule"))
    desk.configure(f'{assets}[pipelines.live]\nkind = "realtime"\n{slots}')
    captures = {key: (real_data / f"gtfs/caltrain-2023-{name}.pb").read_bytes() for key, name in files.items()}
    for key, content in captures.items():
        desk.push(key, content)
    desk.push("schedule", (real_data / "gtfs/caltrain-2023.zip").read_bytes())
    report = desk.run("live").report
    assert report["entities"] == {"trip_updates": 19, "vehicle_positions": 14, "alerts": 0}
    assert report["unknown_trips"]["count"] == report["unknown_stops"]["count"] == 0
    for key, content in captures.items():
        assert list(desk.message(f"out/live/{key}").entity) == list(FeedMessage.FromString(content).entity)
    desk.push("schedule", FEED)
    assert desk.run("live").report["unknown_trips"]["count"] == 19
