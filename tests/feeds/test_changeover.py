"""Each date is served from the newest accepted version that covers it, by a pipeline and by a timetable."""

from random import Random

import pytest

from support.feeds import between, column, edited, realtime, renumbered, unzipped, with_rows, zipped
from support.meaning import Meaning
from support.random_feeds import random_feed
from support.seasons import CONFIG, Reading, day, minutes_in_timetable, season, set_clock
from support.timetable import refresh
from waypost.lifecycle import going_back, health, retention
from waypost.lifecycle.status import read_status
from waypost.lifecycle.status_text import overview

RUNNING, COMING = season(-60, 27, 0), season(28, 120, 10)


@pytest.fixture
def on(monkeypatch):
    set_clock(monkeypatch, 0)
    return lambda number: set_clock(monkeypatch, number)


@pytest.fixture
def vendor(desk, database, on):
    """Pushes these, and runs the pipeline and the timetable."""
    desk.configure(CONFIG)

    def send(*feeds):
        for feed in feeds:
            desk.push("feed", feed)
        desk.run("p")
        return refresh(desk, database)

    return send


def served(desk, *numbers):
    """For each day the one minute at which its trips leave, which the zip and the timetable agree on."""
    reading, found = Reading(desk.latest("out/p")), []
    for number in numbers:
        minutes = reading.minutes(number)
        assert minutes == minutes_in_timetable(desk.connection, number)
        assert list(minutes.values()) in ([], [10 if number % 7 < 5 else 4])
        found.append(next(iter(minutes), None))
    return found


def ahead(desk):
    return [change["text"] for change in desk.status("p")["outlook"]]


def roll_back(desk):
    for name in ("feed_p", "timetable_t"):
        going_back.roll_back(desk.connection, desk.registry.home, desk.registry.config.datasets[name])


def test_corrections_to_either_season_keep_the_other(desk, vendor):
    vendor(RUNNING)
    vendor(COMING)
    assert served(desk, 0, 27, 28, 120, 121) == [0, 0, 10, 10, None]
    assert ahead(desk) == ["feed changes to version 2 on 2014-03-31."]
    for _ in range(2):
        health.announce_changes(desk.connection, desk.registry.home, desk.registry.config)
    assert desk.query("SELECT event, subject FROM waypost.alerts ORDER BY 2") == [
        ("upcoming", "feed_p"),
        ("upcoming", "timetable_t"),
    ]
    assert overview(read_status(desk.connection, desk.registry.config), desk.registry.config).count("changes to") == 2
    vendor(season(28, 120, 20))
    assert served(desk, 27, 28) == [0, 20]
    vendor(season(-60, 27, 30))
    assert served(desk, 0, 27, 28) == [30, 30, 20]
    before = desk.latest("out/p")
    assert (vendor(), desk.latest("out/p")) == ("unchanged", before)


def test_the_day_itself_needs_no_input_and_the_past_period_leaves(desk, vendor, on):
    def resolved():
        desk.push("rt", realtime('entity { id: "1" trip_update { trip { trip_id: "week0" } delay: 1 } }'))
        assert desk.run("live").report["unknown_trips"]["count"] == 0
        trip = desk.message("out/live/trip_updates").entity[0].trip_update.trip.trip_id
        return trip, dict(column(desk.files("p"), "stop_times", "trip_id", "departure_time")[::3])[trip]

    vendor(RUNNING, COMING)
    assert resolved() == ("week0", "6:00:00")
    assert {
        str(at)
        for (at,) in desk.query("SELECT at AT TIME ZONE 'Europe/Zurich' FROM waypost.alarms WHERE pipeline <> 'live'")
    } == {"2014-03-31 03:00:00"}
    on(28)
    assert resolved() == ("20140331:week0", "6:10:00")
    assert (vendor(), resolved(), served(desk, 27, 28), ahead(desk)) == ("published", ("week0", "6:10:00"), [0, 10], [])
    on(29)
    assert (vendor(), desk.files("p"), vendor()) == ("published", unzipped(zipped(COMING)), "unchanged")


def test_a_correction_that_has_ended_makes_nothing_stale_and_its_successor_is_not_pruned(desk, vendor, on):
    vendor(COMING)
    assert (ahead(desk), served(desk, 0)) == (["Nothing of feed runs until 2014-03-31."], [None])
    vendor(RUNNING)
    desk.connection.execute("DELETE FROM waypost.runs; DELETE FROM waypost.fetches")
    desk.connection.execute(
        "UPDATE waypost.generations SET state = 'dropped' WHERE id NOT IN (SELECT generation FROM waypost.heads)"
    )
    desk.connection.execute("UPDATE waypost.asset_versions SET created_at = created_at - interval '400 days'")
    desk.connection.execute("UPDATE waypost.migrations SET applied_at = applied_at - interval '500 days'")
    retention.prune_versions(desk.connection, desk.registry.config, set())
    assert desk.query("SELECT count(*) FROM waypost.asset_versions WHERE asset = 'feed'") == [(2,)]
    on(40)
    vendor()
    assert (served(desk, 40), desk.status("p")["state"]) == ([10], "fresh")


def test_a_gap_is_named_and_a_late_file_closes_it(desk, vendor):
    vendor(RUNNING)
    vendor(season(35, 120, 10))
    assert served(desk, 27, 28, 35) == [0, None, 10]
    assert ahead(desk) == ["feed changes to version 2 on 2014-04-07. Nothing runs from 2014-03-31 to 2014-04-06."]
    vendor(season(28, 34, 20))
    assert served(desk, 27, 28, 35) == [0, 20, 10]


def test_a_short_version_interrupts_a_long_one(desk, vendor):
    vendor(season(-60, 300, 0))
    vendor(season(14, 27, 10))
    assert served(desk, 13, 14, 26, 27, 28) == [0, 10, 10, 10, 0]


def test_a_rollback_undoes_a_version_and_not_the_passing_of_time(desk, vendor, on):
    for feed in (RUNNING, COMING, season(28, 120, 20)):
        vendor(feed)
    on(28)
    vendor()
    roll_back(desk)
    on(29)
    vendor()
    assert (desk.files("p"), served(desk, 29), desk.status("p")["state"]) == (
        unzipped(zipped(COMING)),
        [10],
        "rolled_back",
    )


def test_neither_a_withdrawn_nor_a_doubtful_version_gets_in_by_the_back_door(desk, vendor):
    for feed in (RUNNING, COMING):
        vendor(feed)
    roll_back(desk)
    vendor(season(28, 120, 20, weekday_trips=1), edited(COMING, "trips.txt", "R1,end", "R9,end"), season(-60, 27, 30))
    assert served(desk, 0, 28) == [30, None]
    assert [one["code"] for one in desk.status("p")["findings"]] == ["version_left_out"] * 2


def test_another_towns_feed_that_is_approved_ends_the_old_one(desk, vendor):
    vendor(RUNNING)
    desk.push("feed", elsewhere := edited(COMING, "stops.txt", "47.", "12."))
    desk.approved("p")
    assert desk.files("p") == unzipped(zipped(elsewhere))


def test_a_stop_keeps_todays_id_for_next_seasons_departures(desk, vendor):
    vendor(RUNNING)
    vendor(renumbered(unzipped(zipped(COMING))))
    assert served(desk, 27, 28) == [0, 10]
    assert [column(desk.files("p"), table, f"{table[:-1]}_id") for table in ("stops", "routes")] == [
        ["P", "1", "2", "007"],
        ["R1", "R2"],
    ]


def test_each_vendor_of_a_merge_changes_over_and_its_realtime_resolves(desk, on):
    def ferry(feed):
        return edited(edited(feed, "agency.txt", "Lake Buses", "Ferries"), "stops.txt", "47.", "46.")

    settings = (
        '[assets."b/rt"]\n[pipelines.live]\nkind = "realtime"\nslots = { trip_updates = "b/rt", schedule = "out/p" }'
    )
    desk.merged(RUNNING, ferry(season(-60, 13, 20)), settings=settings)
    desk.merged(COMING, ferry(season(14, 90, 30)), settings=settings)
    reading = Reading(desk.latest("out/p"))
    assert [sorted(reading.minutes(number)) for number in (13, 14, 28)] == [[0, 20], [0, 30], [10, 30]]
    for number, leaves in ((0, "6:20:00"), (14, "6:30:00"), (15, "6:30:00")):
        on(number)
        if number > 14:
            desk.run("p")
        desk.push("b/rt", realtime('entity { id: "1" trip_update { trip { trip_id: "week0" } delay: 1 } }'))
        desk.run("live")
        trip = desk.message("out/live/trip_updates").entity[0].trip_update.trip.trip_id
        assert (trip, leaves) in column(desk.files("p"), "stop_times", "trip_id", "departure_time")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (season(14, 120, 10), [{0: 10}, {10: 10}]),
        (season(14, 120, 10, weekday_trips=0), [{0: 10}, {0: 10}]),
        (edited(season(14, 120, 10), "agency.txt", "Lake Buses", "Ferries"), [{0: 10}, {0: 10, 10: 10}]),
    ],
    ids=["a later version", "its weekends", "another agency"],
)
def test_two_versions_in_a_merge_do_not_double_the_service(desk, on, other, expected):
    reading = Reading(zipped(desk.merged(other, RUNNING)))
    assert [reading.minutes(number) for number in (7, 14)] == expected


def test_a_current_and_a_next_address_that_give_the_same_file_serve_it_once(desk, on):
    feed = unzipped(zipped(season(0, 60, 0, weekday_trips=24)))
    assert column(desk.merged(feed, feed), "trips", "trip_id") == column(feed, "trips", "trip_id")


@pytest.mark.parametrize("seed", range(4))
def test_sequences_of_versions_rollbacks_and_days(desk, vendor, on, seed):
    """The model is the list of accepted versions. A period that has passed is not looked at again."""
    random, today, accepted = Random(seed), 0, []
    can_go_back = False
    for minute in range(0, 36, 3):
        action = random.choice(["push", "push", "wait", "roll back"]) if accepted else "push"
        if action == "wait":
            on(today := today + random.choice((1, 6, 20)))
            vendor()
        elif action == "roll back" and can_go_back:
            roll_back(desk)
            vendor()
            accepted, can_go_back = accepted[:-1], False
        else:
            first = today + random.choice((0, 0, 3, 14, 40))
            last = first + random.choice((13, 30, 90))
            vendor(season(first, last, minute))
            accepted, can_go_back = [*accepted, (range(first, last + 1), minute)], bool(accepted)
        days = range(today, today + 135, 1 if minute == 33 else 5)
        expected = [next((own for dates, own in reversed(accepted) if number in dates), None) for number in days]
        assert served(desk, *days) == expected


@pytest.mark.parametrize("seed", range(6))
def test_each_seasons_trips_keep_their_stops_fares_and_credits(desk, monkeypatch, seed):
    def dated(feed, first, last):
        return between(feed, f"{day(first):%Y%m%d}", f"{day(last):%Y%m%d}")

    set_clock(monkeypatch, 0)
    random = Random(seed)
    running, coming = (random_feed(random, "a") for _ in range(2))
    coming = with_rows(
        coming, "trips", lambda found: [row | {"trip_headsign": f"next {row['trip_id']}"} for row in found]
    )
    desk.merged(running := dated(running, -30, 60))
    desk.push("a/schedule", coming := dated(coming, 28, 90))
    notices = desk.approved("p").report["validation"]["notices"]
    assert [one for one in notices if one["severity"] == "error" and one["origin"] != "inherited"] == []
    whole = Meaning(desk.files("p"))
    joined = {trip["trip_headsign"]: trip for trip in whole.rows("trips")}
    for own in (Meaning(dated(running, -30, 27)), Meaning(coming)):
        for trip in own.rows("trips"):
            found, expected = (
                feed.of(one, feed.calls(one)) for feed, one in ((whole, joined[trip["trip_headsign"]]), (own, trip))
            )
            # A stop or an agency that both have goes by today's name.
            for name in ("times", "dates", "fares", "products", "credits"):
                assert found[name] == expected[name], name
    assert set(column(running, "trips", "trip_id", "trip_headsign")) <= set(
        column(whole.files, "trips", "trip_id", "trip_headsign")
    )


@pytest.mark.long
@pytest.mark.parametrize("name", ["caltrain-2023", "soundtransit-2024-12", "wta-2026-02"])
def test_a_real_feed_followed_by_itself_has_no_new_error(desk, monkeypatch, real_data, name):
    files = unzipped((real_data / f"gtfs/{name}.zip").read_bytes())
    set_clock(monkeypatch, 0)
    for first, last in ((-30, 60), (28, 90)):
        desk.merged(between(files, f"{day(first):%Y%m%d}", f"{day(last):%Y%m%d}"), settings='integrity = "warn"')
    notices, output = desk.last("p").report["validation"]["notices"], desk.files("p")
    assert [one for one in notices if one["severity"] == "error" and one["origin"] != "inherited"] == []
    assert column(output, "stops", "stop_id") == column(files, "stops", "stop_id")
    assert ahead(desk)[0] == "a/schedule changes to version 2 on 2014-03-31."
