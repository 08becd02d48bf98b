"""The stops job's steps in the DAG's order, without Airflow's start-up time."""

import json
import re

from support.config import Config
from waypost.lifecycle import datasets, generations, going_back, refreshing, retention
from waypost.lifecycle.planning import Idle, Request
from waypost.registry.context import registry_on
from waypost.registry.fetching import fetch_or_hold
from waypost.samples.stops import FILES
from waypost.stops import steps
from waypost.stops.record import Record
from waypost.stops.tables import LAYOUT

STAGES = (steps.prepare_static_tables, steps.match_stops, steps.link_routes, steps.load_dynamic_tables)


def shifted(osm):
    """A degree to the east."""
    return re.sub(rb'lon="(\d+)', lambda found: b'lon="%d' % (int(found[1]) + 1), osm)


def table_digests(connection, without=()):
    row = f"(to_jsonb(t) - '{{{{{','.join(without)}}}}}'::text[])::text" if without else "t::text"
    query = f"SELECT md5(coalesce(string_agg({row}, '|' ORDER BY {row}), '')) FROM stops.{{}} AS t"
    return {table.name: connection.execute(query.format(table.name)).fetchone()[0] for table in LAYOUT.tables}


class Job:
    def __init__(self, database, connection, home, server, folder):
        self.database, self.connection, self.home, self.server = database, connection, home, server
        self.bodies = {role: (folder / name).read_bytes() for role, name in FILES.items()}
        urls = {role: server.serve(f"/{role}", body) for role, body in self.bodies.items()}
        self.config = Config(assets={f"ch/{role}": {"url": url, "attempts": 1} for role, url in urls.items()})

    def serve(self, role, body):
        self.server.serve(f"/{role}", body)

    @property
    def dataset(self):
        return datasets.named(self.config, "stops")

    def plan(self, day=None, **conf):
        """The generation's id, or why there is none."""
        with registry_on(self.connection, self.home, self.config, datasets.check_input) as registry:
            for role in FILES:
                fetch_or_hold(registry, f"ch/{role}", conf.get("force_download", False), may_be_stale=role != "osm")
        planned = refreshing.plan(self.dataset, Request(self.connection, self.home, "test", conf, day))
        return planned if isinstance(planned, Idle) else planned.id

    def draft(self, generation):
        return self.dataset.draft(self.database, self.connection, self.home, generation)

    def stage(self, generation):
        for stage in STAGES:
            stage(self.draft(generation))

    def finish(self, generation, allow_shrink=False):
        self.stage(generation)
        refreshing.build_and_publish(self.dataset, self.draft(generation), allow_shrink)
        self.dataset.export(self.connection, self.home)
        retention.retire(self.connection, self.home, self.dataset)

    def run(self, day=None, **conf):
        """The run type and its reason."""
        if isinstance(planned := self.plan(day, **conf), Idle):
            return "up_to_date", planned.reason
        self.finish(planned, conf.get("allow_shrink", False))
        return self.record.run_type, self.record.reason

    def rollback(self, **options):
        going_back.roll_back(self.connection, self.home, self.dataset, **options)
        self.dataset.export(self.connection, self.home)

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
