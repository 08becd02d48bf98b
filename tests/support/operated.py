"""A deployment of every kind whose figures tell which inputs it serves. Its runs are made in this process."""

import re
from contextlib import suppress
from dataclasses import replace

from support.feeds import FEED, column
from support.job import STAGES, shifted
from support.places import PlacesJob, Planned, release_name, without
from support.runs import Run
from waypost.errors import RefusedError
from waypost.lifecycle import retention
from waypost.samples.network import Point
from waypost.samples.osm_file import node_xml

CONFIG = """
pipelines.p = {{ kind = "schedule", slots = {{ schedule = "feed", stop_names = "names" }}, validator_memory_gb = 0 }}
timetables.t.gtfs = "out/p"
matching.m = {{ gtfs = "out/p", osm = "osm" }}
places = {{ catalog = "{mirror.catalog}", changelog = "{mirror.changelog}", area = "planet", search = false }}
[assets]
feed = {{}}
names = {{}}
osm = {{}}
"ch/atlas" = {{}}
"ch/gtfs" = {{}}
"ch/osm" = {{}}
"ch/border" = {{}}
"""
_STOPS = 250


def stop_count(value):
    return (10 if value.is_bad else 150) + value.number


def feed_of(value):
    numbers = range(stop_count(value))
    stops = "".join(f"{nth},Stop {nth},47.5,{8 + nth / 200}\n" for nth in numbers)
    calls = "".join(
        f"T1,{8 + nth // 60}:{nth % 60:02}:00,{8 + nth // 60}:{nth % 60:02}:00,{nth},{nth}\n" for nth in numbers
    )
    return {name: FEED[name] for name in ("agency.txt", "routes.txt", "calendar.txt")} | {
        "stops.txt": f"stop_id,stop_name,stop_lat,stop_lon\n{stops}",
        "trips.txt": "route_id,service_id,trip_id\nR1,week,T1\n",
        "stop_times.txt": f"trip_id,arrival_time,departure_time,stop_id,stop_sequence\n{calls}",
    }


def names_of(value):
    return f"stop_id,stop_name\n0,Name {value.number}\n"


def map_of_the_feed():
    nodes = (node_xml(nth + 1, Point(47.5, 8 + nth / 200), {"highway": "bus_stop"}) for nth in range(_STOPS))
    return f'<osm version="0.6">{"".join(nodes)}</osm>'


def swiss_map(sample, value):
    """With as many more stops as its number."""
    lat, lon = (float(re.search(rb'<node [^>]*%s="([^"]+)' % side, sample)[1]) for side in (b"lat", b"lon"))
    tags = {"highway": "bus_stop", "public_transport": "platform", "name": "More"}
    more = "".join(node_xml(10**11 + nth, Point(lat + (nth + 1) / 5000, lon), tags) for nth in range(value.number))
    content = sample.replace(b"<node ", more.encode() + b"<node ", 1)
    return shifted(content) if value.is_bad else content


def publish_places(overture, value):
    edit = without("names") if value.is_bad else lambda rows: rows
    base, overture.latest = overture.latest, release_name(value.number + 1)
    overture.mirror.publish(overture.latest, overture.world.first[: 200 + value.number], base, edit)


def in_feed(files):
    """The number of stops, and the first one's name."""
    names = dict(column(files, "stops", "stop_id", "stop_name"))
    return len(names), names["0"]


class Runs:
    def __init__(self, desk, overture):
        self.desk, self.overture, self.last = desk, overture, {}

    def run(self, name):
        desk = self.desk
        self.last[name] = Run(desk.registry.config.datasets[name], desk.database, desk.connection, desk.registry.home)
        self._finish(self.last[name])

    def clear(self, name):
        """All after its plan."""
        self.last[name].key = replace(self.last[name].key, attempt=self.last[name].key.attempt + 1)
        self._finish(self.last[name])

    def _finish(self, run):
        with suppress(RefusedError):
            with run.task("load"):
                self._load(run)
            run.finish()
        retention.retire(run.connection, run.home, run.dataset)

    def _load(self, run):
        if run.is_idle:
            return
        for stage in STAGES if run.dataset.name == "stops" else ():
            stage(run.dataset.draft(run.database, run.connection, run.home, run.planned.id))
        if run.dataset.name == "places":
            job = PlacesJob(run.database, run.connection, run.home, self.overture, area="planet")
            planned = Planned(job, run.home, run.planned.id)
            for _ in ("as planned", "fallback"):
                job.load(planned)
                planned.reconcile()
            job.derive(planned)
