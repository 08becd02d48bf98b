"""Small GTFS feeds written out in full, and a registry to run them through."""

import csv
import io
import time
import tomllib
import zipfile
from contextlib import suppress
from dataclasses import replace
from random import Random

from google.protobuf import text_format
from google.transit.gtfs_realtime_pb2 import FeedMessage

from support.config import Config
from support.runs import Run
from waypost.errors import HeldError
from waypost.feeds import pipeline_runs
from waypost.feeds.realtime import run_now
from waypost.lifecycle import datasets, going_back, publishing
from waypost.lifecycle.status import read_status
from waypost.registry import catalog, versioning

FEED = {
    "agency.txt": "agency_id,agency_name,agency_url,agency_timezone\nA,Lake Buses,https://example.org,Europe/Zurich\n",
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station,zone_id\n"
    "P,Zürich,47.5,8.5,1,,\n1,Zürich Süd,47.5,8.5,,P,Z\n2,Mill,47.6,8.6,,,Z\n007,Lake,47.7,8.7,,,Y\n",
    "routes.txt": "route_id,agency_id,route_short_name,route_type\nR1,A,1,3\nR2,A,2,3\n",
    "trips.txt": "route_id,service_id,trip_id,shape_id,block_id\nR1,week,T1,H1,B\nR2,extra,T2,H2,B\n",
    "stop_times.txt": "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n"
    "T1,08:00:00,08:00:00,1,1\nT1,08:10:00,08:10:00,2,2\nT1,08:20:00,08:20:00,007,3\n"
    "T2,25:00:00,25:00:00,2,1\nT2,25:10:00,25:10:00,007,2\n",
    "calendar.txt": "service_id,monday,start_date,end_date\nweek,1,20270101,20991231\n",
    "calendar_dates.txt": "service_id,date,exception_type\nweek,20270104,2\nextra,20270105,1\n",
    "shapes.txt": "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\nH1,47.5,8.5,1\nH1,47.7,8.7,2\nH2,47.6,8.6,1\n",
}
# With these, every kind of reference occurs.
EXTRAS = {
    "transfers.txt": "from_stop_id,to_stop_id,from_route_id,to_trip_id,transfer_type\n2,007,R1,T2,1\n",
    "frequencies.txt": "trip_id,start_time,end_time,headway_secs\nT2,25:00:00,26:00:00,600\n",
    "fare_attributes.txt": "fare_id,price,currency_type,agency_id\nF1,2.50,CHF,A\nF2,3,CHF,A\n",
    "fare_rules.txt": "fare_id,route_id,origin_id,destination_id\nF1,R1,Z,Y\nF2,R2,,\n",
    "pathways.txt": "pathway_id,from_stop_id,to_stop_id,pathway_mode\nW,1,2,1\n",
    "booking_rules.txt": "booking_rule_id,booking_type,prior_notice_service_id\nK,2,week\n",
    "translations.txt": "table_name,field_name,language,translation,record_id\n"
    "stops,stop_name,fr,Moulin,2\nroutes,route_long_name,fr,Deux,R2\nstop_times,stop_headsign,fr,Lac,T2\n",
    "feed_info.txt": "feed_publisher_name,feed_lang,feed_start_date,feed_version\nLake,de,20270101,v1\n",
    "route_colours.txt": "route_id,tone\nR1,warm\nR2,cold\n",
    "locations.geojson": '{"type": "FeatureCollection", "features": [{"id": "L", "properties": {"size": 1}}]}',
}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    """A file that is None is left out."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, body in files.items():
            if body is not None:
                archive.writestr(name, body)
    return content.getvalue()


def edited(files, name, old, new):
    assert old in files[name]
    return files | {name: files[name].replace(old, new)}


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(files, table):
    return list(csv.DictReader(io.StringIO(files[f"{table}.txt"].decode("utf-8-sig"))))


def column(files, table, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows(files, table)]


def with_rows(files, table, change):
    """`change` is given the table's rows."""
    before, text = rows(files, table), io.StringIO()
    writer = csv.DictWriter(text, list(before[0]))
    writer.writeheader()
    writer.writerows(change(before))
    return files | {f"{table}.txt": text.getvalue().encode()}


def with_trips(files, tenths):
    kept = {trip for nth, trip in enumerate(column(files, "trips", "trip_id")) if nth % 10 < tenths}
    for table in ("trips", "stop_times"):
        files = with_rows(files, table, lambda found: [row for row in found if row["trip_id"] in kept])
    return {name: body for name, body in files.items() if name not in ("transfers.txt", "frequencies.txt")}


def cut_short(files):
    return with_rows(files, "stop_times", lambda found: found[:100])


def swapped(files):
    return with_rows(
        files,
        "stops",
        lambda found: [row | {"stop_lat": row["stop_lon"], "stop_lon": row["stop_lat"]} for row in found],
    )


def between(files, first, last):
    files = with_rows(files, "calendar", lambda found: [row | {"start_date": first, "end_date": last} for row in found])
    return {name: body for name, body in files.items() if name != "calendar_dates.txt"}


def renumbered(files, seed=1):
    """Each kind's ids are dealt out anew, so that most name another thing."""
    new = {}
    for kind, table in (("stop", "stops"), ("route", "routes"), ("trip", "trips"), ("service", "trips")):
        ids = sorted({*column(files, table, f"{kind}_id")})
        new[f"{kind}_id"] = dict(zip(ids, Random(seed).sample([*ids[1:], "new"], len(ids)), strict=True))
    new["parent_station"] = new["stop_id"]

    def renamed(found):
        return [{key: new.get(key, {}).get(cell, cell) for key, cell in row.items()} for row in found]

    for name in ("stops", "routes", "trips", "stop_times", "calendar", "calendar_dates", "frequencies"):
        if f"{name}.txt" in files and rows(files, name):
            files = with_rows(files, name, renamed)
    return files


def realtime(entities="", timestamp=None, header=""):
    timestamp = int(time.time()) if timestamp is None else timestamp
    text = f'header {{ gtfs_realtime_version: "2.0" timestamp: {timestamp} {header} }} {entities}'
    return text_format.Parse(text, FeedMessage()).SerializePartialToString()


class Desk:
    """The registry and the pipelines, without a host or Airflow."""

    def __init__(self, registry, connection, database=None):
        self.registry, self.connection, self.database = registry, connection, database

    def configure(self, text):
        config = Config.model_validate(tomllib.loads(text), context={"folder": self.registry.home.root})
        self.registry = replace(self.registry, config=config)

    def push(self, key, content, encoding=None):
        body = zipped(content) if isinstance(content, dict) else content
        return versioning.push(
            self.registry, key, [body.encode() if isinstance(body, str) else body], encoding=encoding
        )

    def dataset(self, pipeline):
        return datasets.named(self.registry.config, f"feed_{pipeline}")

    def plan(self, pipeline):
        return Run(self.dataset(pipeline), self.database, self.connection, self.registry.home)

    def finish(self, pipeline, run):
        run.finish(self.dataset(pipeline))
        return self.last(pipeline)

    def run(self, pipeline):
        if self.registry.config.pipelines[pipeline].kind == "realtime":
            return run_now(self.registry, pipeline)
        return self.finish(pipeline, self.plan(pipeline))

    def approved(self, pipeline):
        """For a test that replaces a feed with quite another."""
        with suppress(HeldError):
            return self.run(pipeline)
        self.approve(pipeline)
        return self.last(pipeline)

    def merged(self, *feeds, settings=""):
        """The output of the pipeline `p`, from a/schedule, b/schedule and so on."""
        keys = [f"{vendor}/schedule" for vendor in "abc"[: len(feeds)]]
        assets = "".join(f'[assets."{key}"]\n' for key in keys)
        self.configure(f'{assets}[pipelines.p]\nkind = "schedule"\nslots.schedule = {keys}\n{settings}')
        for key, feed in zip(keys, feeds, strict=True):
            self.push(key, feed)
        self.run("p")
        return self.files("p")

    def last(self, pipeline):
        return pipeline_runs.recent(self.connection, pipeline)[0]

    def approve(self, pipeline):
        publishing.approve(self.connection, self.registry.home, self.dataset(pipeline))

    def rollback(self, pipeline, **options):
        going_back.roll_back(self.connection, self.registry.home, self.dataset(pipeline), **options)

    def status(self, pipeline):
        return read_status(self.connection, self.registry.config)["datasets"][f"feed_{pipeline}"]

    def latest(self, key):
        return self.registry.blobs.read(catalog.latest_version(self.connection, key).digest, key)

    def files(self, pipeline):
        return unzipped(self.latest(f"out/{pipeline}"))

    def message(self, key):
        return FeedMessage.FromString(self.latest(key))

    def query(self, text, *params):
        return self.connection.execute(text, params or None).fetchall()
