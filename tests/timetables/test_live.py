"""`live_departures`, `vehicles` and `alerts`, against the GTFS-Realtime reference."""

import time

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from support.feeds import between, edited, realtime, unzipped, zipped
from support.lake import DAY, LAKE, ZONE, at, late, leaves, message, moment, update, vehicle
from support.seasons import set_clock
from support.timetable import refresh
from waypost.errors import BadInputError
from waypost.lifecycle import going_back
from waypost.lifecycle.status import read_status
from waypost.timetables import boards

CONFIG = '[assets.feed]\n[assets.rt]\n[assets.more]\n[timetables.t]\ngtfs = "feed"\nrealtime = ["rt", "more"]\n'
SKIP, NO_DATA = "schedule_relationship: SKIPPED", "schedule_relationship: NO_DATA"
MORNING = "07:00", "09:30"


class Live:
    def __init__(self, desk, database):
        self.desk, self.database = desk, database

    def publish(self, feed):
        self.desk.push("feed", feed)
        refresh(self.desk, self.database)

    def send(self, content, key="rt", lasts=True):
        """Messages of a fixed day would have expired."""
        self.desk.push(key, content)
        self.follow(lasts)

    def follow(self, lasts=True):
        self.desk.registry.config.datasets["timetable_t"].run_if_due(self.desk.registry)
        if lasts:
            self.desk.query("UPDATE waypost.live_feeds SET life = '100 years' RETURNING 1")

    def trip(self, trip_id, since=MORNING[0], until=MORNING[1]):
        """Its calls, each as the stop, when it leaves, and the status unless that is `predicted`."""
        rows = self.desk.query(
            "SELECT d.stop_id, coalesce(expected_departure, departure), status FROM timetable_t.stops s,"
            " timetable_t.live_departures(s.stop_id, %s, %s) d WHERE d.stop_id = s.stop_id AND trip_id = %s"
            " ORDER BY service_date, stop_sequence, 2",
            moment(since),
            moment(until),
            trip_id,
        )
        told = (f"{stop} {when.astimezone(ZONE):%H:%M} {status}" for stop, when, status in rows)
        return ", ".join(one.removesuffix(" predicted") for one in told)

    def feed(self, key="rt"):
        [(state, faults)] = self.desk.query("SELECT state, faults FROM timetable_t.realtime_feeds WHERE feed = %s", key)
        return state, {one["fault"]: one["examples"] for one in faults}


@pytest.fixture
def live(desk, database):
    desk.configure(CONFIG)
    found = Live(desk, database)
    found.publish(LAKE)
    return found


def all_of(status):
    return ", ".join(f"{call} {status}" for call in ("A1 08:00", "B 08:10", "C 08:20", "D 08:30", "E 08:40"))


def test_each_rule_of_the_reference(live):
    cases = [
        (update("T1", late(20, 120)), "A1 08:00 scheduled, B 08:12, C 08:22, D 08:32, E 08:42"),
        (update("T1", late(10, 300), late(40, 60)), "A1 08:05, B 08:15, C 08:25, D 08:31, E 08:41"),
        (
            update("T1", late(10, 60), f"stop_sequence: 30 {SKIP}"),
            "A1 08:01, B 08:11, C 08:20 skipped, D 08:31, E 08:41",
        ),
        (
            update("T1", late(10, 60), f"stop_sequence: 30 {NO_DATA}", late(50, 120)),
            "A1 08:01, B 08:11, C 08:20 scheduled, D 08:30 scheduled, E 08:42",
        ),
        (
            update("T1", f'stop_id: "D" arrival {{ delay: 600 time: {at("08:33")} }}'),
            "A1 08:00 scheduled, B 08:10 scheduled, C 08:20 scheduled, D 08:33, E 08:43",
        ),
        (update("T1", more="delay: 180"), "A1 08:03, B 08:13, C 08:23, D 08:33, E 08:43"),
        (update("T1", late(10, 900), late(20, 0)), "A1 08:15, B 08:15, C 08:20, D 08:30, E 08:40"),
        (update('trip_id: "T1" schedule_relationship: CANCELED'), all_of("cancelled")),
        (update('trip_id: "T1" schedule_relationship: DELETED'), ""),
        (update("T1", leaves("A2", "08:01")), "A2 08:01, B 08:11, C 08:21, D 08:31, E 08:41"),
        (
            update("T1", f'{late(10, 0)} stop_time_properties {{ assigned_stop_id: "A2" }}'),
            "A2 08:00, B 08:10, C 08:20, D 08:30, E 08:40",
        ),
        (
            update('route_id: "R1" direction_id: 0 start_time: "08:00:00" start_date: "20260601"', late(10, 60)),
            "A1 08:01, B 08:11, C 08:21, D 08:31, E 08:41",
        ),
        (
            update('trip_id: "T1" schedule_relationship: REPLACEMENT', leaves("A1", "08:02"), leaves("E", "08:25")),
            "A1 08:02, B 08:10 skipped, C 08:20 skipped, D 08:30 skipped, E 08:25",
        ),
        (
            update("T1", f'stop_id: "A1" departure {{ time: {at("08:04") * 1000} }}'),
            "A1 08:04, B 08:14, C 08:24, D 08:34, E 08:44",
        ),
        ("", all_of("scheduled")),
    ]
    for nth, (entity, expected) in enumerate(cases):
        live.send(message(f"07:55:{nth:02}", entity))
        assert live.trip("T1") == expected, entity
        assert live.trip("T2").count("scheduled") == 5


def test_added_and_duplicated_trips_run_beside_the_schedule(live):
    copy = 'trip_properties { trip_id: "COPY" start_date: "20260601" start_time: "08:15:00" }'
    added = 'trip_id: "X" route_id: "R2" schedule_relationship: NEW'
    live.send(
        message(
            "07:55",
            update(added, leaves("B", "08:05"), leaves("E", "08:09")),
            update('trip_id: "T1" schedule_relationship: DUPLICATED', late(10, 60), more=copy),
        )
    )
    assert live.trip("X") == "B 08:05 added, E 08:09 added"
    assert live.trip("COPY") == "A1 08:16 added, B 08:26 added, C 08:36 added, D 08:46 added, E 08:56 added"
    assert live.trip("T1") == all_of("scheduled")
    query = "SELECT route_short_name, headsign FROM timetable_t.live_departures('B', %s, %s)"
    assert live.desk.query(query, moment("08:04"), moment("08:06")) == [("2", "Wood")]


def test_a_late_trip_is_listed_in_the_window_in_which_it_leaves(live):
    live.send(message("07:55", update("T1", late(10, 2400))))
    query = "SELECT trip_id, delay FROM timetable_t.live_departures('A', %s, %s)"
    assert live.desk.query(query, moment("07:50"), moment("08:20")) == []
    assert live.desk.query(query, moment("08:20"), moment("08:50")) == [("T2", None), ("T1", 2400)]


def test_loops_and_frequencies(live):
    shuttle = update('trip_id: "SHUTTLE" start_time: "12:22:00"', late(10, 60))
    live.send(message("10:25", update("LOOP", leaves("B", "10:33"), leaves("A1", "10:44")), shuttle))
    assert live.trip("LOOP", "10:15", "11:00") == "C 10:20 scheduled, B 10:33, A1 10:44"
    assert live.trip("SHUTTLE", "12:00", "12:45").startswith("D 12:00 scheduled, D 12:23, D 12:40 scheduled, E")


def test_after_midnight_and_when_clocks_change(live):
    live.send(message("2026-06-02 00:05", update("NIGHT", late(20, 300))))
    assert live.trip("NIGHT", "2026-06-02 00:00", "2026-06-02 23:55").endswith("D 03:35, A1 23:50 scheduled")
    live.send(message("2026-10-25 00:05", update("NIGHT", late(20, 300))))
    assert live.trip("NIGHT", "2026-10-25 00:00", "2026-10-25 06:00") == "B 00:15, C 02:35, D 02:35"


def test_an_expired_feed_falls_back_to_the_schedule_without_anything_running(live):
    live.send(message("07:55", update("T1", late(10, 60)), vehicle("bus", "T1", 47.5)), lasts=False)
    assert (live.feed()[0], live.trip("T1")) == ("expired", all_of("scheduled"))
    assert live.desk.query("TABLE timetable_t.vehicles") == []
    dataset = live.desk.registry.config.datasets["timetable_t"]
    details = read_status(live.desk.connection, live.desk.registry.config)["timetable_t"]
    assert "rt has expired, so the schedule stands in." in dataset.describe(details)


def test_what_is_wrong_is_named_and_spoils_nothing_else(live):
    wrong = update("GHOST", late(10, 60)), update("T2", leaves("Z", "08:41"), leaves("C", "2026-06-03 08:41"))
    live.send(message("07:55", *wrong, update("T1", late(10, 60)), vehicle("lost", "T1", 0, 0)))
    assert live.trip("T1").startswith("A1 08:01, B 08:11")
    assert live.trip("T2").count("scheduled") == 5
    named = {"unknown_trip": ["GHOST"], "unknown_stop": ["Z"], "implausible_time": ["T2"], "no_position": ["lost"]}
    assert live.feed() == ("live", named)
    assert live.desk.query("SELECT vehicle_id, geom FROM timetable_t.vehicles") == [("lost", None)]
    for content in (b"<html>Maintenance</html>", message("07:56", update("T1", late(10, 600)))[:-3]):
        with pytest.raises(BadInputError):
            live.send(content)
    assert live.trip("T1").startswith("A1 08:01")

    live.send(message("08:30", update("T1", late(10, 60), more=f"timestamp: {at('07:55')}")))
    assert (live.feed()[0], live.trip("T1")) == ("frozen", all_of("scheduled"))
    live.send(realtime(update("T1", late(10, 60)), int(time.time()) + 7200))
    assert live.feed()[0] == "clock"


def test_of_two_feeds_the_first_counts(live):
    live.send(message("07:55", update("T1", late(10, 300)), update("T2", late(10, 300))), "more")
    live.send(message("07:55", update("T1", late(10, 60))))
    assert (live.trip("T1")[:17], live.trip("T2")[:8]) == ("A1 08:01, B 08:11", "A1 08:35")


def test_vehicles_and_the_alerts_of_a_stop(live):
    def alert(name, subject, period=""):
        text = f'header_text {{ translation {{ text: "<b>{name}" }} }}'
        return f'entity {{ id: "{name}" alert {{ informed_entity {{ {subject} }} {text} {period} }} }}'

    live.send(
        message("08:10", vehicle("bus", "T1", 47.51, more="current_stop_sequence: 20 current_status: STOPPED_AT"))
    )
    query = "SELECT vehicle_id, route_short_name, stop_id, status, round(ST_Y(geom) * 100) FROM timetable_t.vehicles"
    assert live.desk.query(query) == [("bus", "1", "B", "stopped_at", 4751)]
    over = alert("over", 'stop_id: "A1"', "active_period { end: 1000000000 }")
    alerts = alert("station", 'stop_id: "A"'), alert("line", 'route_id: "R1"'), alert("other", 'stop_id: "E"'), over
    live.send(realtime(" ".join(alerts)), "more")
    assert {one["header"] for one in boards.alerts_at(live.desk.connection, "timetable_t", "A1", [])} == {
        "<b>station",
        "<b>line",
    }


def test_a_message_is_read_again_for_a_new_timetable_and_after_a_rollback(live):
    live.send(message("07:55", update("T1", late(10, 60))))
    live.publish(edited(LAKE, "stop_times.txt", "08:00:00", "08:02:00"))
    assert (live.feed()[0], live.trip("T1")[:18]) == ("outdated", "A1 08:02 scheduled")
    live.follow()
    assert live.trip("T1").startswith("A1 08:03,")
    desk = live.desk
    going_back.roll_back(desk.connection, desk.registry.home, desk.registry.config.datasets["timetable_t"])
    live.follow()
    assert live.trip("T1").startswith("A1 08:01,")


def test_a_vendors_ids_resolve_through_a_merge(desk, database):
    desk.configure(
        """
        assets = {"a/schedule" = {}, "b/schedule" = {}, "a/rt" = {}, "b/rt" = {}}
        pipelines.p = {kind = "schedule", slots.schedule = ["a/schedule", "b/schedule"]}
        timetables.t = {gtfs = "out/p", realtime = ["a/rt", "b/rt"]}
        """
    )
    desk.push("a/schedule", LAKE)
    desk.push("b/schedule", edited(edited(LAKE, "stop_times.txt", "08:00:00", "07:30:00"), "stops.txt", ",8.5", ",8.7"))
    desk.run("p")
    refresh(desk, database)
    live = Live(desk, database)
    live.send(message("07:25", update("T1", leaves("A1", "07:34"))), "b/rt")
    query = "SELECT DISTINCT departure, delay FROM timetable_t.stops, timetable_t.live_departures(stop_id, %s, %s)"
    assert sorted(desk.query(query, moment("07:00"), moment("08:05"))) == [
        (moment("07:30"), 240),
        (moment("08:00"), None),
    ]


@pytest.mark.parametrize("source", ["feed", "out/p"])
def test_a_vendors_ids_resolve_before_and_after_a_changeover(desk, database, monkeypatch, source):
    pipeline = '[pipelines.p]\nkind = "schedule"\nslots.schedule = "feed"\n'
    desk.configure(CONFIG.replace('gtfs = "feed"', f'gtfs = "{source}"') + pipeline)
    live, files = Live(desk, database), unzipped(zipped(LAKE))
    summer = unzipped(zipped(edited(LAKE, "stop_times.txt", "08:00:00", "08:05:00")))
    set_clock(monkeypatch, moment("2026-05-20 07:55"))
    for season in (between(files, "20260101", "20260531"), between(summer, "20260601", "20991231")):
        desk.push("feed", season)
        desk.run("p"), refresh(desk, database)
    query = "SELECT expected_departure FROM timetable_t.stops, timetable_t.live_departures(stop_id, %s, %s)"
    for day, second, leaving in (("2026-05-20", 0, "08:01"), (DAY, 0, "08:06"), (DAY, 1, "08:06")):
        set_clock(monkeypatch, moment(f"{day} 07:55"))
        if second:
            desk.run("p"), refresh(desk, database)
        live.send(message(f"{day} 07:55:0{second}", update("T1", late(10, 60))))
        found = desk.query(query, moment(f"{day} 07:55"), moment(f"{day} 08:09"))
        assert set(found) == {(moment(f"{day} {leaving}"),)}, (day, second)


def test_barts_predictions_are_served_as_it_sent_them(desk, database, real_data):
    desk.configure(CONFIG)
    live, content = Live(desk, database), (real_data / "realtime/bart/trip_updates.pb").read_bytes()
    live.publish((real_data / "realtime/bart/gtfs.zip").read_bytes())
    live.send(content)
    sent, unknown = FeedMessage.FromString(content), live.feed()[1]
    served = desk.query(
        "SELECT trip_id, d.stop_id, extract(epoch FROM expected_departure)::bigint FROM timetable_t.stops s,"
        " timetable_t.live_departures(s.stop_id, to_timestamp(%s - 3600), to_timestamp(%s + 14400)) d",
        *[sent.header.timestamp] * 2,
    )
    known = {trip for (trip,) in desk.query("SELECT trip_id FROM timetable_t.trips")}
    stated = {
        (entity.trip_update.trip.trip_id, call.stop_id, call.departure.time)
        for entity in sent.entity
        for call in entity.trip_update.stop_time_update
        if entity.trip_update.trip.trip_id in known
    }
    assert len(stated) > 500
    # This one's times run backwards, which they may not on a board.
    assert {trip for trip, *_ in stated - set(served)} == {"3711056WKDY"}
    assert unknown.keys() == {"unknown_trip"}


def test_many_feeds_are_all_read_though_a_few_at_a_time(desk, database):
    keys = [f"rt{number}" for number in range(16)]
    desk.configure("".join(f"[assets.{key}]\n" for key in keys) + CONFIG.replace('["rt", "more"]', str(keys)))
    for key in keys:
        desk.push(key, message("07:55", update("T1", late(10, 60))))
    live = Live(desk, database)
    live.publish(LAKE)
    live.follow()
    assert desk.query("SELECT state, count(*) FROM timetable_t.realtime_feeds GROUP BY 1") == [("live", 16)]
    assert desk.query("SELECT FROM waypost.arrivals WHERE pipeline = 'live:timetable_t'") == []
