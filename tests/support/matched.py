"""Hand-placed feeds and maps for the matcher, and the steps of a dataset `match_<name>` without Airflow."""

import csv
import io
import json

from support.config import Config
from support.runs import Run
from waypost.conflation import decisions
from waypost.formats.tabular.text import PLAINLY
from waypost.lifecycle import datasets, generations, going_back
from waypost.matches.files import match_files
from waypost.registry import versioning
from waypost.registry.context import registry_on
from waypost.samples.network import Point
from waypost.samples.osm_file import node_xml, relation_xml, tags_xml, write_osm_xml
from waypost.samples.town import write_tables


class Result:
    def __init__(self, feed, osm, **options):
        matched = match_files(feed, osm, PLAINLY, **options)
        self.summary, self.files = matched.summary, matched.files
        self.rows = {row["stop_id"]: row for row in self.table("matches.csv")}
        self.links = {stop: int(row["osm_id"]) for stop, row in self.rows.items()}
        self.problems = [one["properties"] for one in json.loads(self.files["problems.geojson"])["features"]]

    def table(self, name):
        return list(csv.DictReader(io.StringIO(self.files[name].decode())))

    def of_type(self, kind, *fields):
        return {tuple(one[field] for field in fields) for one in self.problems if one["problem_type"] == kind}


class Street:
    """In metres east and north of one point."""

    def __init__(self, folder, origin=(60.0, 24.0)):
        self.folder, self.origin = folder, Point(*origin)
        self.stops, self.routes, self.trips, self.calls, self.shapes, self.osm = [], [], [], [], [], []

    def at(self, east, north):
        moved = self.origin.moved(north, east)
        return Point(moved.lat, (moved.lon + 180) % 360 - 180)

    def stop(self, stop_id, east, north=0, name="Post", **columns):
        at = self.at(east, north)
        self.stops.append({"stop_id": stop_id, "stop_name": name, "stop_lat": at.lat, "stop_lon": at.lon} | columns)

    def node(self, node_id, east, north=0, name="Post", **tags):
        tags = {"highway": "bus_stop", "name": name} | {key.replace("__", ":"): value for key, value in tags.items()}
        self.osm.append(node_xml(node_id, self.at(east, north), tags))

    def way(self, way_id, corners, **tags):
        ids = [1000 * way_id + nth for nth in range(len(corners))]
        self.osm += [node_xml(one, self.at(*corner), {}) for one, corner in zip(ids, corners, strict=True)]
        nodes = "".join(f'<nd ref="{one}"/>' for one in ids)
        self.osm.append(f'<way id="{way_id}" version="4">{nodes}{tags_xml(tags)}</way>')

    def trip(self, line, stop_ids, route_type=3, shape=()):
        trip = len(self.trips)
        self.routes.append({"route_id": f"R{line}", "route_short_name": line, "route_type": route_type})
        self.trips.append({"trip_id": trip, "route_id": f"R{line}", "shape_id": trip})
        for nth, at in enumerate(self.at(*point) for point in shape):
            self.shapes.append(
                {"shape_id": trip, "shape_pt_lat": at.lat, "shape_pt_lon": at.lon, "shape_pt_sequence": nth}
            )
        self.calls += [{"trip_id": trip, "stop_id": stop, "stop_sequence": nth} for nth, stop in enumerate(stop_ids)]

    def relation(self, relation_id, line, nodes, **tags):
        fixed = {"type": "route", "route": "bus", "ref": line, "public_transport:version": 2}
        members = [("node", *one) if isinstance(one, tuple) else ("node", one, "platform") for one in nodes]
        self.osm.append(relation_xml(relation_id, members, fixed | tags))

    def match(self, **options):
        feed, osm = self.folder / "gtfs.zip", self.folder / "osm.xml"
        timetable = {"routes": self.routes, "trips": self.trips, "stop_times": self.calls} if self.trips else {}
        write_tables(feed, stops=self.stops, shapes=self.shapes, **timetable)
        write_osm_xml(self.osm, osm)
        return Result(feed, osm, **options)


class MatchJob:
    def __init__(self, database, connection, home, **osm_settings):
        self.database, self.connection, self.home = database, connection, home
        self.config = Config(
            assets={"gtfs": {}, "osm": osm_settings}, matching={"town": {"gtfs": "gtfs", "osm": "osm"}}
        )
        self.dataset = datasets.named(self.config, "match_town")

    def registry(self):
        return registry_on(self.connection, self.home, self.config, datasets.check_input)

    def push(self, key, content):
        with self.registry() as registry:
            versioning.push(registry, key, [content])

    def run(self, fetch=False):
        """`published`, or why nothing was."""
        with self.registry() as registry:
            self.dataset.fetch_inputs(registry, fetch)
        return Run(self.dataset, self.database, self.connection, self.home).finish()

    def rollback(self, **options):
        going_back.roll_back(self.connection, self.home, self.dataset, **options)

    @property
    def head(self):
        return generations.head(self.connection, "match_town").generation

    def query(self, text, *values):
        return self.connection.execute(text, values or None).fetchall()


def decide(job, verdict, author="ada", **fields):
    return decisions.decide(job.connection, job.dataset, decisions.request_of({"verdict": verdict} | fields), author)
