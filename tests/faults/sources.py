"""The sources of all jobs as they change, and what an undisturbed Waypost makes of them."""

import json
from dataclasses import replace

import pytest
from blake3 import blake3

from faults.readers import signature
from faults.saboteur import STALL_SECONDS
from support.bucket import bucket
from support.feeds import FEED, column, edited, unzipped, zipped
from support.job import Job, shifted, table_digests
from support.linked import LinkedJob
from support.places import FALLBACKS, Overture
from waypost.errors import HeldError
from waypost.lifecycle import publishing
from waypost.registry import catalog
from waypost.samples.network import Size, invent_network
from waypost.samples.osm_file import Quality, write_osm
from waypost.samples.overture_world import Churn
from waypost.samples.stops import FILES, write_sources
from waypost.store.blobs import Blobs

_SIZE = Size(120, 12, 20, 40)


class Sources:
    def __init__(self, folder, server, database, connection, home, seed):
        self.folder, self.server, self.connection, self.seed = folder, server, connection, seed * 1000
        self.network = invent_network(_SIZE, self.seed)
        write_sources(self.network, folder)
        self.stops = Job(database, connection, home, server, folder)
        self.places = LinkedJob(database, connection, home, Overture(folder / "mirror", 1000, seed), partition_rows=600)
        self.bodies, self.published = {}, []

    @property
    def config(self):
        settings = self.places.settings | {"catalog": f"{self.server.url}/stac/catalog.json", "osm": "ch/pois"}
        lines = [
            *(
                f'assets."ch/{name}" = {{ url = "{self.server.url}/{name}", timeout_seconds = {STALL_SECONDS - 1} }}'
                for name in (*FILES, "pois", "feed")
            ),
            'pipelines.plan = { kind = "schedule", slots.schedule = "ch/feed" }',
            *(f"places.{key} = {json.dumps(value)}" for key, value in settings.items()),
        ]
        return "\n".join(lines)

    def change(self, what):
        """`everything`; `some`, which is OSM and a release with a faulty changelog; or `nothing`."""
        self.seed += 1
        if what == "everything":
            first, *others = self.network.stations
            stations = [replace(first, name=f"Renamed {self.seed}"), *others]
            self.network = replace(self.network, seed=self.seed, stations=stations)
            write_sources(self.network, self.folder)
            with (self.folder / FILES["border"]).open("a") as border:
                border.write(" " * (self.seed % 1000))
            self.places.overture.next_month()
            self.places.map(edits=self.seed % 7)
        elif what == "some":
            write_osm(self.network, Quality(missing=0.1), self.seed, self.folder / FILES["osm"])
            FALLBACKS["the changelog hides changes"][1](self.places, self.places.overture)
        self.stop_name = f"Mill {self.seed}"
        self.bodies = {role: (self.folder / name).read_bytes() for role, name in FILES.items()}
        self.bodies["pois"] = self.places.osm_file.read_bytes()
        self.bodies["feed"] = zipped(edited(FEED, "stops.txt", "Mill", self.stop_name))
        self.published += [(f"ch/{name}", blake3(body).hexdigest()) for name, body in self.bodies.items()]
        for name, body in self.bodies.items():
            self.server.serve(f"/{name}", body)
        self.server.otherwise = bucket(self.places.overture.mirror.root)
        self.stops.run()
        self.places.run()
        self.signatures = {job: signature(self.connection, job) for job in ("stops", "places")}
        self.digests = self.stops.digests()

    def gut(self):
        """OSM lies a degree off, the release has half its places, and the feed has lost its positions."""
        self.whole = self.places.overture.places
        self.places.overture.next_month(Churn(removed=0.5))
        self.server.serve("/osm", shifted(self.bodies["osm"]))
        self.server.serve("/feed", zipped(edited(FEED, "stops.txt", ",8.", ",9.")))

    def approved_signatures(self):
        """Of the gutted sources. The undisturbed deployment then goes back as well."""
        for job in (self.stops, self.places):
            with pytest.raises(HeldError):
                job.run()
            publishing.approve(self.connection, job.home, job.dataset)
        found = {job: signature(self.connection, job) for job in ("stops", "places")}
        self.stops.rollback()
        self.places.rollback()
        return found

    def mend(self):
        self.server.serve("/feed", self.bodies["feed"])
        self.places.overture.next_month(Churn(), lambda _: self.whole)

    def spoil_downloads(self, saboteur):
        routes = self.server.routes
        tasks = {role: ("stops_refresh", f"fetch_{role}") for role in FILES}
        tasks |= {"pois": ("places_refresh", "fetch_osm"), "feed": ("feed_plan", "fetch_inputs")}
        for name, task in tasks.items():
            routes[f"/{name}"] = saboteur.spoiled(*task, routes[f"/{name}"])
        whole, spoiled = (
            self.server.otherwise,
            saboteur.spoiled("places_refresh", "load_partition", self.server.otherwise),
        )

        def pages_only(request):
            first, _, last = request.headers.get("range", "").removeprefix("bytes=").partition("-")
            return (spoiled if first and 0 < int(first) < 10_000 < int(last) else whole)(request)

        self.server.otherwise = pages_only

    def assert_served(self, dag, connection, home):
        if dag == "stops_refresh":
            assert table_digests(connection) == self.digests
        elif dag == "places_refresh":
            assert signature(connection, "places") == self.signatures["places"]
        elif dag == "feed_plan":
            feed = Blobs(home).read(catalog.latest_version(connection, "out/plan").digest, "the feed")
            assert self.stop_name in column(unzipped(feed), "stops", "stop_name")

    def assert_reported(self, dag, home):
        stats, expected = json.loads((home.data / "stats.json").read_bytes()), self.stops.file("stats")
        if dag == "stops_refresh":
            assert (stats["summary"], stats["problems"]) == (expected["summary"], expected["problems"])
        elif dag == "places_refresh":
            assert stats["places"]["release"] == self.places.contract.release

    def assert_every_version_is_kept(self, connection, home):
        held = set(connection.execute("SELECT asset, digest FROM waypost.asset_versions"))
        assert set(self.published) <= held
        assert all(Blobs(home).is_intact(digest) for _, digest in held)
