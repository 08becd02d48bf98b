import json
import threading
from datetime import date, timedelta
from decimal import Decimal

import pytest

from support.feeds import EXTRAS, FEED, edited, swapped, unzipped, zipped
from support.runs import Run
from support.timetable import refresh
from waypost.errors import BadInputError, HeldError
from waypost.formats.gtfs import spec
from waypost.lifecycle import datasets, going_back
from waypost.timetables import building, converting

HOLDERS = "SELECT name FROM waypost.generation_tables WHERE stored_in = (SELECT max(id) FROM waypost.generations)"
ZONE = {"id": "L", "properties": {"stop_name": "Town", "size": 1}}
ZONE["geometry"] = {"type": "Polygon", "coordinates": [[[8, 47, 400], [9, 47, 400], [9, 48, 400], [8, 47, 400]]]}


def test_every_file_is_a_typed_view(desk, load):
    load(FEED | EXTRAS | {"locations.geojson": json.dumps({"features": [ZONE]})})
    for name, file in spec.TABLES.items():
        desk.query(f"SELECT {', '.join(file.columns)} FROM timetable_t.{name}")
    calls = desk.query(
        "SELECT stop_id, stop_sequence, departure_time FROM timetable_t.stop_times WHERE trip_id = 'T2' ORDER BY 2"
    )
    assert calls == [("2", 1, timedelta(hours=25)), ("007", 2, timedelta(hours=25, minutes=10))]
    assert desk.query("SELECT end_date, monday FROM timetable_t.calendar") == [(date(2099, 12, 31), 1)]
    assert desk.query("SELECT sum(price) FROM timetable_t.fare_attributes") == [(Decimal("5.50"),)]
    assert desk.query("SELECT id, stop_name, size, ST_Area(geom) FROM timetable_t.locations") == [
        ("L", "Town", "1", 0.5)
    ]
    layers = desk.query("SELECT f_table_name, type, srid FROM geometry_columns WHERE f_table_schema = 'timetable_t'")
    kinds = {"stops": "POINT", "shapes": "POINT", "shape_lines": "LINESTRING", "routes": "MULTILINESTRING"}
    assert {*layers} == {(name, kind, 4326) for name, kind in (kinds | {"locations": "MULTIPOLYGON"}).items()}
    lines = desk.query("SELECT fid, ST_AsText(geom) FROM timetable_t.routes ORDER BY 1")
    assert lines == [(1, "MULTILINESTRING((8.5 47.5,8.7 47.7))"), (2, "MULTILINESTRING((8.6 47.6,8.7 47.7))")]


def test_only_changed_files_are_loaded_and_new_columns_join_the_views(desk, load, database):
    load(FEED)
    desk.connection.execute(
        "CREATE VIEW mine AS SELECT * FROM timetable_t.stops JOIN timetable_t.stop_times USING (stop_id, extra)"
    )
    assert refresh(desk, database) == "unchanged"
    load(edited(edited(FEED, "stops.txt", "zone_id", 'zone_id,"x""%s{}",geom'), "stops.txt", ",Y\n", ',Y,"a\\""b",c\n'))
    assert {name for (name,) in desk.query(HOLDERS)} == {"stops", "route_lines"}
    found = desk.connection.execute(
        """SELECT "x""%s{}", extra ->> 'geom' FROM timetable_t.stops WHERE stop_id = '007'"""
    )
    assert found.fetchall() == [('a\\"b', "c")]
    going_back.roll_back(desk.connection, desk.registry.home, datasets.named(desk.registry.config, "timetable_t"))
    assert (refresh(desk, database), desk.query("SELECT count(extra) FROM timetable_t.stops")) == (
        "rolled_back",
        [(0,)],
    )


def test_an_interrupted_load_goes_on_with_what_it_lacks(desk, database, load, monkeypatch):
    def convert(feed, file):
        converted.append(file)
        if converted.count("trips.txt") == 1 and file == "trips.txt":
            raise OSError("No space left on device")
        return converting.convert(feed, file)

    load(FEED)
    converted, dataset = [], datasets.named(desk.registry.config, "timetable_t")
    monkeypatch.setattr(building, "convert", convert)
    desk.push("feed", edited(edited(FEED, "trips.txt", "T1", "T9"), "stop_times.txt", "T1", "T9"))
    run = Run(dataset, database, desk.connection, desk.registry.home)
    with pytest.raises(OSError, match="No space"):
        run.finish()
    first_trip = "SELECT trip_id FROM timetable_t.departures('1', '2027-01-11', '2027-01-12')"
    assert desk.query(first_trip) == [("T1",)]
    for _ in range(2):
        run.finish()
    assert (desk.query(first_trip), sorted(converted)) == ([("T9",)], ["stop_times.txt", "trips.txt", "trips.txt"])


def test_what_is_doubtful_is_held_or_refused_by_name(desk, load):
    load(edited(FEED, "stops.txt", "47.5,8.5,1", "47.5,8.5,station"))
    assert desk.query("SELECT level, code FROM waypost.findings") == [("warning", "unreadable")]
    with pytest.raises(HeldError, match=r"stop_times.txt: departure_time is no time in 1 of its rows.*'8h10'"):
        load(edited(FEED, "stop_times.txt", ",08:10:00,2", ",8h10,2"))
    with pytest.raises(HeldError, match="its stops moved"):
        load(swapped(unzipped(zipped(FEED))))
    with pytest.raises(BadInputError, match="unknown agency_timezone 'Lake Time'"):
        load(edited(FEED, "agency.txt", "Europe/Zurich", "Lake Time"))
    assert desk.query("SELECT count(*) FROM timetable_t.stop_times") == [(5,)]


def test_it_follows_a_pipelines_output_and_does_not_check_it_twice(desk, database):
    desk.configure(
        'assets.feed = {}\npipelines.p = {kind = "schedule", slots.schedule = "feed"}\ntimetables.t.gtfs = "out/p"'
    )
    for feed in (FEED, swapped(unzipped(zipped(FEED)))):
        desk.push("feed", feed)
        desk.approved("p")
        assert desk.query("SELECT DISTINCT pipeline FROM waypost.arrivals") == [("dataset:timetable_t",)]
        assert refresh(desk, database) == "published"


def test_a_reader_during_refreshes_sees_one_timetable(load, database):
    def numbered(number):
        files = edited(edited(FEED, "trips.txt", "T1", f"T1-{number}"), "stop_times.txt", "T1", f"T1-{number}")
        return edited(files, "stops.txt", "Mill,", f"T1-{number},")

    query = (
        "SELECT trip_id, stop_name FROM timetable_t.departures('2', '2027-01-11', '2027-01-12')"
        " JOIN timetable_t.stops USING (stop_id) JOIN timetable_t.stop_times USING (trip_id, stop_id)"
    )
    seen, is_done = set(), threading.Event()

    def read():
        with database.connect() as connection:
            while not is_done.is_set():
                seen.add(tuple(connection.execute(query).fetchall()))
            seen.add(tuple(connection.execute(query).fetchall()))

    load(numbered(0))
    reader = threading.Thread(target=read)
    reader.start()
    try:
        for number in range(1, 4):
            load(numbered(number))
    finally:
        is_done.set()
        reader.join()
    assert {(("T1-3", "T1-3"),)} < seen <= {((f"T1-{number}",) * 2,) for number in range(4)}
