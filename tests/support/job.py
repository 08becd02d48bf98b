"""The stops job's steps in the DAG's order, without Airflow's start-up time."""

import json

from waypost import clock
from waypost.config import Config
from waypost.registry.context import registry_on
from waypost.samples.stops import FILES
from waypost.stops import planning, reporting, sources
from waypost.stops.record import Record
from waypost.stops.refresh import Refresh, retire_old
from waypost.stops.tables import LAYOUT
from waypost.store import generations


def table_digests(connection):
    query = "SELECT md5(coalesce(string_agg(t::text, '|' ORDER BY t::text), '')) FROM stops.{} AS t"
    return {table.name: connection.execute(query.format(table.name)).fetchone()[0] for table in LAYOUT.tables}


class Job:
    def __init__(self, database, connection, home, server, folder):
        self.database, self.connection, self.home, self.server = database, connection, home, server
        self.bodies = {role: (folder / name).read_bytes() for role, name in FILES.items()}
        urls = {role: server.serve(f"/{role}", body) for role, body in self.bodies.items()}
        self.config = Config(assets={f"ch/{role}": {"url": url, "attempts": 1} for role, url in urls.items()})

    def serve(self, role, body):
        self.server.serve(f"/{role}", body)

    def plan(self, day=None, **conf):
        options = planning.Options(**conf)
        with registry_on(self.connection, self.home, self.config) as registry:
            for role in FILES:
                sources.fetch_source(registry, role, options.force_download, options.allow_shrink)
        generation = planning.plan(self.connection, self.home, self.config, options, "test", day or clock.today())
        return Refresh(self.database, self.home, generation.id)

    def stage(self, refresh):
        refresh.prepare_static_tables()
        refresh.match_stops()
        refresh.link_routes()
        refresh.load_dynamic_tables()

    def finish(self, refresh):
        self.stage(refresh)
        refresh.publish()
        retire_old(self.database, self.home)
        reporting.export_statistics(self.connection, self.home, refresh.generation_id)

    def run(self, day=None, **conf):
        """The run type and its reason."""
        self.finish(self.plan(day, **conf))
        return self.record.run_type, self.record.reason

    @property
    def head(self):
        return generations.head(self.connection, "stops").generation

    @property
    def record(self):
        return Record.of(self.head)

    def value(self, query):
        return self.connection.execute(query).fetchone()[0]

    def digests(self):
        return table_digests(self.connection)

    def file(self, name):
        return json.loads((self.home.data / f"{name}.json").read_bytes())
