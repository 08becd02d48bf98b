"""From messages to visits, through `waypost punctuality`."""

import csv
import gzip
from collections import Counter
from datetime import datetime

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from support.feeds import edited, realtime, zipped
from support.lake import LAKE, at, leaves, message, update, vehicle
from waypost.archives.punctuality import write_punctuality
from waypost.archives.settings import OnTime
from waypost.errors import BadInputError
from waypost.formats.tabular.text import PLAINLY

T1 = {"A1": "08:00:30", "B": "08:12:00", "C": "08:26:00", "D": "08:28:00", "E": "08:38:00"}


def derived(feed, messages, folder):
    summary = write_punctuality(feed, PLAINLY, messages, folder, OnTime())
    visits, trips = (
        list(csv.DictReader((folder / f"{name}.csv").read_text("utf-8-sig").splitlines()))
        for name in ("stop_visits", "trips_performed")
    )
    return visits, {one["trip_id_performed"]: one["outcome"] for one in trips}, " ".join(summary.warnings)


@pytest.fixture
def derive(tmp_path):
    def run(files, feed=LAKE):
        (tmp_path / "gtfs.zip").write_bytes(zipped(feed))
        for name, content in files.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(content)
        return derived(tmp_path / "gtfs.zip", tmp_path / "in", tmp_path / "out")

    return run


def recording(entities_at, since="07:55", until="09:15", feed="updates"):
    return {f"{feed}/{now}.pb": realtime(entities_at(now), now) for now in range(at(since), at(until), 30)}


def predictions(now, trip="T1"):
    ahead = [leaves(stop, when) for stop, when in T1.items() if at(when) >= now]
    return update(trip, *ahead, more=f"timestamp: {now}") if ahead else ""


def told(visits, trip, *names):
    own = (one for one in visits if one["trip_id_performed"] == trip)
    return [" ".join(one[name][11:19] if "time" in name else one[name] for name in names).strip() for one in own]


def test_the_last_prediction_counts_and_an_unseen_trip_is_never_on_time(derive):
    visits, trips, warnings = derive(recording(predictions))
    assert told(visits, "T1", "actual_departure_time") == list(T1.values())
    assert told(visits, "T1", "punctuality") == ["on_time", "on_time", "late", "early", "on_time"]
    assert set(told(visits, "T1", "source")) == {"prediction"}
    assert set(told(visits, "T2", "schedule_relationship", "punctuality")) == {"Missing"}
    assert (trips, warnings) == ({"T1": "observed", "T2": "missing"}, "")


def test_calls_made_before_a_cancellation_stand(derive):
    off = update('trip_id: "T1" schedule_relationship: CANCELED')
    visits, trips, _ = derive(recording(lambda now: predictions(now) if now < at("08:15") else off))
    assert told(visits, "T1", "outcome", "punctuality") == ["observed on_time"] * 2 + ["cancelled"] * 3
    assert trips["T1"] == "cancelled"


def test_a_prediction_that_ends_with_an_outage_is_no_observation(derive):
    visits, _, _ = derive(recording(predictions, until="08:20") | recording(predictions, since="08:35"))
    assert told(visits, "T1", "outcome") == ["observed", "observed", "missing", "missing", "observed"]


def test_status_outranks_a_prediction_and_coordinates_fill_in(derive):
    def position(now):
        stops, minute = (47.5, 47.51, 47.52, 47.53, 47.54), (now - at("08:01")) / 60
        stage = min(4, max(0, int(minute // 10)))
        lat = stops[stage] + (0.01 * max(0, minute % 10 - 1) / 9 if 0 <= minute < 40 else 0)
        status = "current_stop_sequence: 20 current_status: STOPPED_AT" if 10 <= minute <= 11 else ""
        return vehicle("bus", "T1", lat, more=status) if minute < 43 else ""

    only_b = recording(lambda now: update("T1", leaves("B", "08:12"), more=f"timestamp: {now}"), until="08:12")
    visits, _, _ = derive(recording(position, feed="positions") | only_b)
    assert told(visits, "T1", "source", "actual_arrival_time")[1:] == [
        "status 08:11:00",
        "position 08:21:00",
        "position 08:31:00",
        "position 08:41:00",
    ]


def test_a_vehicle_that_is_silent_while_it_waits_has_left_just_before_its_next_report(derive):
    def position(now):
        waiting = f"current_stop_sequence: 10 current_status: STOPPED_AT timestamp: {at('07:50')}"
        moving = f"current_stop_sequence: 20 current_status: IN_TRANSIT_TO timestamp: {at('08:03')}"
        return (
            vehicle("bus", "T1", 47.5, more=waiting) if now < at("08:03") else vehicle("bus", "T1", 47.501, more=moving)
        )

    visits, _, _ = derive(recording(position, until="08:04"))
    assert told(visits, "T1", "actual_departure_time", "punctuality")[0] == "08:02:49 on_time"


def test_bad_messages_are_named_and_spoil_nothing(derive):
    files, now = recording(predictions), at("08:05")
    wrong = update("T1", leaves("B", "08:05"))
    files |= {
        f"updates/{now + 1}.pb": b"",
        f"updates/{now + 2}.pb": b"<!DOCTYPE html><html>Maintenance</html>",
        f"updates/{now + 3}.pb": message("08:05:03", wrong)[:-4],
        f"updates/{now + 4}.pb": realtime(wrong, now + 3 * 3600),
        f"updates/{now}.pb": realtime(predictions(now), now * 1000),
        "updates/README.md": b"Recorded with cron.",
    }
    files[f"updates/{now + 30}.pb.gz"] = gzip.compress(files.pop(f"updates/{now + 30}.pb"))
    astray = vehicle("nowhere", "T1", 0, 0), vehicle("elsewhere", "T1", 46, 7)
    files |= recording(lambda now: " ".join((*astray, vehicle("x", "", 47 + now % 977 / 1e4))), feed="positions")
    visits, _, warnings = derive(files)
    assert told(visits, "T1", "actual_departure_time") == list(T1.values())
    for named in ("Empty", "Web pages", "cut off", "clock is off", "milliseconds", "nowhere", "elsewhere on T1"):
        assert named in warnings


def test_a_frozen_feed_is_a_gap(derive):
    visits, _, warnings = derive(recording(lambda now: predictions(min(now, at("08:15")))))
    assert told(visits, "T1", "outcome") == ["observed"] * 2 + ["missing"] * 3
    assert "repeat old news" in warnings


def test_the_wrong_files_are_refused_with_the_cause(derive):
    with pytest.raises(BadInputError, match="holds no GTFS-Realtime message"):
        derive({"page.html": b"<html></html>"})
    with pytest.raises(BadInputError, match="sent on 2026-06-01, and the feed has no trip then"):
        derive(recording(predictions), edited(LAKE, "calendar.txt", "20260101", "20270101"))


def test_another_citys_feed_is_refused(real_data, tmp_path):
    with pytest.raises(BadInputError, match="Give the GTFS feed that applied"):
        derived(real_data / "realtime/bart/gtfs.zip", real_data / "realtime/boston/messages.tar.xz", tmp_path)


def without_status(folder, target):
    target.mkdir()
    for path in folder.iterdir():
        content = FeedMessage.FromString(path.read_bytes())
        for entity in content.entity:
            for name in ("current_status", "stop_id", "current_stop_sequence"):
                entity.vehicle.ClearField(name)
        (target / path.name).write_bytes(content.SerializeToString())
    return target


@pytest.mark.parametrize(
    ("evidence", "bounds"), [("", {10: 0.99}), ("trip_updates", {10: 0.97}), ("coordinates", {10: 0.95, 30: 0.98})]
)
def test_bostons_arrivals(recorded, tmp_path, evidence, bounds):
    feed, messages = recorded("boston")
    is_bare = evidence == "coordinates"
    messages = without_status(messages / "vehicle_positions", tmp_path / "in") if is_bare else messages / evidence
    found = {
        (one["trip_id_performed"], one["scheduled_stop_sequence"]): datetime.fromisoformat(when).timestamp()
        for one in derived(feed, messages, tmp_path / "out")[0]
        if (when := one["actual_arrival_time"])
    }
    truth = list(csv.DictReader(feed.with_name("truth.csv").read_text().splitlines()))
    truth = [one for one in truth if not (is_bare and one["trip_id"].startswith("ADDED"))]
    assert len(truth) == (1789 if is_bare else 2166)
    errors = [abs(found.get((one["trip_id"], one["stop_sequence"]), 0) - int(one["arrival"])) for one in truth]
    for seconds, share in bounds.items():
        assert sum(error <= seconds for error in errors) / len(errors) >= share


def test_washingtons_buses_are_followed_along_their_shapes(recorded, tmp_path):
    visits, _, _ = derived(*recorded("washington"), tmp_path)
    assert Counter(one["outcome"] for one in visits)["observed"] > 0.9 * len(visits) > 3000
    assert max(abs(int(one["delay"])) for one in visits if one["delay"]) < 3600
