import re
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo, available_timezones

import pytest

from support.feeds import EXTRAS, FEED, zipped
from support.timetable import plain_departures, plain_tables, served_departures
from waypost.timetables.boards import next_departures

DAILY = "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
DAILY += "week,1,1,1,1,1,1,1,20270101,99991231\n"


def departures(desk, stop, start, end, columns="trip_id"):
    query = (
        f"SELECT to_char(departure AT TIME ZONE 'UTC', 'DD HH24:MI'), {columns} FROM timetable_t.departures(%s, %s, %s)"
    )
    return desk.query(query, stop, start, end)


def test_times_count_from_noon_less_twelve_hours(desk, load):
    calls = "trip_id,arrival_time,departure_time,stop_id,stop_sequence\nT1,0:30:00,0:30:00,1,1\nT1,,,2,2\n"
    load(FEED | {"calendar.txt": DAILY, "stop_times.txt": calls + "T1,49:30:00,49:30:00,007,3\n"})
    spring, autumn = ("2027-03-26T12:00Z", "2027-03-29T12:00Z"), ("2027-10-29T12:00Z", "2027-11-01T12:00Z")
    assert [at for at, _ in departures(desk, "P", *spring)] == ["26 23:30", "27 22:30", "28 22:30"]
    assert [at for at, _ in departures(desk, "1", *autumn)] == ["29 22:30", "30 23:30", "31 23:30"]
    assert departures(desk, "2", "2027-06-01T23:00Z", "2027-06-02T23:00Z", "is_estimated") == [("01 23:00", True)]
    last = departures(desk, "007", "2027-06-03T00:00+02", "2027-06-04T00:00+02", "service_date, can_board")
    assert last == [("02 23:30", date(2027, 6, 1), False)]
    assert departures(desk, "1", "-infinity", "2027-01-02T00:00+01") == [("31 23:30", "T1")]
    assert departures(desk, "nowhere", *spring) == departures(desk, "1", *spring[::-1]) == []


def test_a_zone_that_is_also_an_abbreviation_has_summer_time(desk, load):
    load(FEED | {"calendar.txt": DAILY, "agency.txt": FEED["agency.txt"].replace("Europe/Zurich", "CET")})
    assert departures(desk, "1", "2027-07-01T00:00Z", "2027-07-02T00:00Z") == [("01 06:00", "T1")]
    assert [one["leaves"][-5:] for one in next_departures(desk.connection, "timetable_t", "1")] == ["08:00"]


def test_every_iana_zone_agrees_with_zoneinfo(desk, load):
    load(FEED | {"calendar.txt": DAILY})
    query = "SELECT departure FROM timetable_t.departures('1', %s, %s) WHERE service_date = %s"
    # Python may carry another edition of the rules than the server, so both read the server's files.
    built = dict(desk.query("SELECT name, setting FROM pg_config"))
    system = re.search(r"--with-system-tzdata=([^' ]+)", built["CONFIGURE"])
    folder = Path(system[1] if system else f"{built['SHAREDIR']}/timezone")
    zones = sorted(zone for zone in available_timezones() - {"localtime"} if (folder / zone).is_file())
    assert len(zones) > 400
    for zone in zones:
        with (folder / zone).open("rb") as file:
            rules = ZoneInfo.from_file(file)
        desk.connection.execute("UPDATE timetable_t_store.clock SET time_zone = %s", (zone,))
        for day in (date(2027, 1, 15), date(2027, 3, 28), date(2027, 7, 1)):
            leaves = datetime.combine(day, time(12), rules).astimezone(UTC) - timedelta(hours=4)
            found = desk.query(query, leaves - timedelta(1), leaves + timedelta(1), day)
            assert [at.astimezone(UTC) for (at,) in found] == [leaves], zone


@pytest.mark.parametrize("period", ["00010101,20351231", "00010101,99991231", "18991230,20351231"])
def test_a_calendar_without_a_real_start_runs_today(desk, load, period):
    load(FEED | {"calendar.txt": DAILY.replace("20270101,99991231", period)})
    assert departures(desk, "1", "2027-07-01T00:00Z", "2027-07-02T00:00Z") == [("01 06:00", "T1")]
    days = "SELECT count(*) FROM timetable_t.trip_dates WHERE trip_id = 'T1' AND date BETWEEN %s AND %s"
    assert desk.query(days, "2027-01-01", "2028-12-31") == [(730,)]


def test_exceptions_and_frequencies(desk, load):
    load(FEED | EXTRAS)
    assert departures(desk, "1", "2027-01-01", "2027-01-12") == [("11 07:00", "T1")]
    found = departures(desk, "007", "2027-01-06T00:15Z", "2027-01-07")
    assert found == [(f"06 {at}", "T2") for at in ("00:20", "00:30", "00:40", "00:50", "01:00")]
    days = desk.query(
        "SELECT route_id, date::text, trips FROM timetable_t.route_days WHERE date < '2027-01-12' ORDER BY 2"
    )
    assert days == [("R2", "2027-01-05", 6), ("R1", "2027-01-11", 1)]
    assert desk.query("SELECT trip_id FROM timetable_t.trip_dates WHERE date = '2027-01-05'") == [("T2",)]


@pytest.mark.parametrize("seed", range(2))
def test_random_feeds_agree_with_a_plain_reading(connection, load, seed):
    random, trips, calls, periods = Random(seed), [], [], []
    for trip in range(60):
        trips.append(f"R1,{random.choice(('week', 'extra', 'never'))},T{trip}")
        at, stops = random.randrange(0, 30 * 3600, 1800), random.choices(("1", "2", "007"), k=random.choice((2, 5)))
        for nth, stop in enumerate(stops):
            at += 600
            texts = [f"{one // 3600}:{one // 60 % 60:02}:00" for one in (at, at + random.choice((0, 60)))]
            is_timed = nth in (0, len(stops) - 1) or random.random() < 0.5
            calls.append(f"T{trip},{','.join(texts) if is_timed else ','},{stop},{5 * nth}")
        periods += [
            f"T{trip},{hour}:00:00,{hour + 3}:00:00,{random.choice((1800, 7000))}" for hour in (1, 23) if trip < 6
        ]
    rows = {"trips": trips, "stop_times": random.sample(calls, len(calls)), "frequencies": periods}
    headers = FEED | EXTRAS | {"trips.txt": "route_id,service_id,trip_id"}
    feed = FEED | {
        f"{name}.txt": "\n".join([headers[f"{name}.txt"].split()[0], *found]) for name, found in rows.items()
    }
    exceptions = "service_id,date,exception_type\nweek,20270326,2\nextra,20270327,1\nextra,20270328,1\n"
    exceptions += "never,20270326,2\n"
    content = zipped(feed | {"calendar.txt": DAILY, "calendar_dates.txt": exceptions})
    load(content)
    week = datetime(2027, 3, 25, 1, tzinfo=UTC), datetime(2027, 4, 1, 1, tzinfo=UTC)
    expected = plain_departures(plain_tables(content), *week)
    assert (served_departures(connection, *week), len(expected) > 500) == (expected, True)


# Each week has a change of clocks in the feed's time zone, but for Whatcom's summer. Flex zones have no departures.
REAL = [
    ("caltrain-2023.zip", "2023-11-02", True),
    ("humboldt-flex.zip", "2023-11-02", False),
    *(
        pytest.param(*case, marks=pytest.mark.long)
        for case in (
            ("soundtransit-2024-12.zip", "2025-03-06", True),
            ("wta-2026-02.zip", "2026-03-05", True),
            ("wta-2023-06-11-nested.zip", "2023-07-01", True),
            ("wta-2023-06-12-flat.zip", "2023-09-01", True),
            ("aguascalientes.zip", "2019-04-04", True),
        )
    ),
]


@pytest.mark.parametrize(("name", "day", "has_departures"), REAL)
def test_real_feeds_agree_with_a_plain_reading(connection, load, real_data, name, day, has_departures):
    content, start = (real_data / "gtfs" / name).read_bytes(), datetime.fromisoformat(f"{day}T10:00Z")
    load(content)
    tables = plain_tables(content)
    expected = plain_departures(tables, start, start + timedelta(7))
    assert bool(expected) == has_departures
    assert served_departures(connection, start, start + timedelta(7)) == expected
    for table in ("stops", "routes", "trips", "stop_times", "shapes", "calendar_dates", "fare_products"):
        assert connection.execute(f"SELECT count(*) FROM timetable_t.{table}").fetchone() == (len(tables[table]),)
