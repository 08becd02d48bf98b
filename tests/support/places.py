"""The places job's steps in the DAG's order, on a generated mirror, and an oracle that shares no code with it."""

import json
import struct
from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
from psycopg.rows import dict_row

from support.config import Config
from waypost.lifecycle import datasets, generations, going_back, leaving, refreshing, retention, tables
from waypost.lifecycle.planning import Idle, Request
from waypost.overture import steps
from waypost.overture.plan import Loaded
from waypost.places import steps as places_steps
from waypost.places.contract import Contract
from waypost.samples.overture_mirror import Mirror
from waypost.samples.overture_world import QUIET_MONTH, REALISTIC_MONTH, Churn, World

WORLD_BOX = (8.0, 47.0, 8.5, 47.4)
AREA = (8.0, 47.0, 8.4, 47.4)


def release_name(month, patch=0):
    return f"{date(2025, 1, 22) + timedelta(days=28 * month)}.{patch}"


class Overture:
    """Publishes month after month."""

    def __init__(self, folder, size=1500, seed=1, box=WORLD_BOX, kind="place"):
        self.world, self.mirror = World(size, seed, box), Mirror(folder, row_group_rows=200, type=kind)
        self.month, self.latest = 0, release_name(0)
        self.mirror.publish(self.latest, self.world.first)

    @property
    def places(self):
        return self.mirror.releases[self.latest]

    def next_month(self, churn=REALISTIC_MONTH, change=lambda places: places, changelog=True, **options):
        base, places = self.latest, change(self.world.a_month_after(self.places, churn))
        self.month += 1
        self.latest = release_name(self.month)
        self.mirror.publish(self.latest, places, base if changelog else None, **options)
        return self.latest

    def changelog_file(self, kind):
        return next((self.mirror.changelog / self.latest / self.mirror.folder / f"change_type={kind}").iterdir())

    def expected(self, release, inside):
        places = {}
        for file in self.mirror.release_files(release):
            for row in pq.read_table(file, partitioning=None).to_pylist(maps_as_pydicts="strict"):
                row["geometry"] = list(struct.unpack("><"[row["geometry"][0]] + "5xdd", row["geometry"]))
                if inside(*row["geometry"]):
                    places[row["id"]] = row | {"name": row["names"]["primary"], "release": release}
        return places


def in_box(box):
    west, south, east, north = box
    return lambda lon, lat: south <= lat <= north and (west <= lon <= east if west < east else not east < lon < west)


def served(connection):
    with connection.cursor(row_factory=dict_row) as cursor:
        rows = cursor.execute(
            "SELECT *, ARRAY[ST_X(geometry), ST_Y(geometry)] AS geometry FROM places.current", prepare=False
        ).fetchall()
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row for row in rows}


def assert_serves(connection, expected):
    found = served(connection)
    assert found.keys() == expected.keys()
    for place_id, row in expected.items():
        for name, value in row.items():
            assert found[place_id][name] == value, f"{name} of {place_id} is {found[place_id][name]!r}, not {value!r}"


@dataclass(frozen=True)
class Planned:
    """Calls each step with a draft of its own, as the tasks do."""

    job: PlacesJob
    home: object
    generation_id: int

    def draft(self):
        return self.job.dataset.draft(self.job.database, self.job.connection, self.home, self.generation_id)

    def pending_partitions(self):
        return self.draft().pending_partitions()

    def publish(self):
        refreshing.build_and_publish(self.job.dataset, self.draft())

    def __getattr__(self, step):
        return lambda *arguments: getattr(self.job.steps if hasattr(self.job.steps, step) else steps, step)(
            self.draft(), *arguments
        )


class PlacesJob:
    name, steps = "places", places_steps

    def __init__(self, database, connection, home, overture, **settings):
        self.database, self.connection, self.home, self.overture = database, connection, home, overture
        mirror, self.assets = overture.mirror, {}
        self.settings = {"catalog": str(mirror.catalog), "changelog": str(mirror.changelog), "area": AREA}
        self.settings |= {"partition_rows": 400, "search": False} | settings

    @property
    def config(self):
        return Config(places=self.settings, assets=self.assets)

    @property
    def dataset(self):
        return datasets.named(self.config, self.name)

    @property
    def head(self):
        return generations.head(self.connection, self.name).generation

    @property
    def contract(self):
        return (Contract if self.name == "places" else Loaded).model_validate(self.head.record)

    def configure(self, waypost, more=""):
        lines = [f"places.{key} = {json.dumps(value)}" for key, value in self.settings.items()]
        lines += [f"assets.{key}.url = {json.dumps(asset['url'])}" for key, asset in self.assets.items()]
        (waypost.folder / "waypost.toml").write_text("\n".join([*lines, more]))

    def plan(self, day=None, **conf):
        planned = refreshing.plan(self.dataset, Request(self.connection, self.home, "test", conf, day))
        return planned if isinstance(planned, Idle) else Planned(self, self.home, planned.id)

    def load(self, refresh):
        for number in refresh.pending_partitions():
            refresh.load_partition(number)
        refresh.finish_tables()

    def derive(self, refresh):
        for number in refresh.plan_derived():
            refresh.derive(number)
        refresh.finish_derived()

    def finish(self, refresh):
        self.load(refresh)
        if refresh.reconcile():
            self.load(refresh)
            refresh.reconcile()
        self.derive(refresh)
        refresh.publish()
        self.dataset.export(self.connection, self.home)
        self.clean_up()

    def clean_up(self):
        retention.retire(self.connection, self.home, self.dataset)

    def run(self, day=None, **conf):
        """`delta`, the reason for a snapshot, or the reason for doing nothing."""
        planned = self.plan(day, **conf)
        if isinstance(planned, Idle):
            return planned.reason
        self.finish(planned)
        return self.head.plan["fallback_reason"] or self.head.plan["mode"]

    def rollback(self, **options):
        going_back.roll_back(self.connection, self.home, self.dataset, **options)

    def resume(self):
        leaving.resume(self.connection, self.dataset)

    def value(self, query):
        return self.connection.execute(query).fetchone()[0]

    def expected(self, release=None, inside=None):
        return self.overture.expected(release or self.overture.latest, inside or in_box(self.settings["area"]))

    def assert_serves(self, release=None, inside=None):
        assert_serves(self.connection, self.expected(release, inside))


def without(*names):
    """An edit that empties these columns."""

    def edit(rows):
        for name in names:
            rows = rows.set_column(rows.column_names.index(name), name, pa.nulls(len(rows), rows[name].type))
        return rows

    return edit


def damage_a_page(file):
    """The size and the footer stay right."""
    start = pq.read_metadata(file).row_group(0).column(0).dictionary_page_offset
    content = bytearray(file.read_bytes())
    content[start : start + 60] = bytes([255] * 60)
    file.write_bytes(content)


def _hide_changes(_, overture):
    overture.next_month()
    overture.changelog_file("data_changed").unlink()


def _skip_an_expired_release(_, overture):
    skipped = overture.next_month(Churn())
    overture.next_month()
    overture.mirror.expire(skipped)


def _changelog_of_another_base(_, overture):
    other = overture.world.a_month_after(overture.places, REALISTIC_MONTH)
    overture.next_month(Churn(), lambda _: other)
    overture.mirror.write_changelog(overture.latest, other, other)


def _in_the_database(statement):
    def arrange(job, overture):
        stored_in = tables.stored_in(job.connection, job.head.id)
        job.connection.execute(
            statement.format(**{name: f"places_store.{name}_g{at}" for name, at in stored_in.items()})
        )
        overture.next_month(QUIET_MONTH)

    return arrange


def _next_month(*arguments, **options):
    return lambda _, overture: overture.next_month(*arguments, **options) and None


def _after_a_month(action):
    return lambda job, overture: overture.next_month() and action(job, overture)


def _add_a_column(group):
    return group.append_column("floors", pa.array([3] * len(group)))


# Each arranges its cause for the next run, and returns that run's conf, if any.
FALLBACKS = {
    "a release was skipped": ("missing_predecessor", _skip_an_expired_release),
    "the changelog has another base": ("missing_predecessor", _changelog_of_another_base),
    "there is no changelog": ("changelog_missing", _next_month(changelog=False)),
    "the changelog is damaged": (
        "corrupt_partition",
        _after_a_month(lambda _, overture: damage_a_page(overture.changelog_file("unchanged"))),
    ),
    "stored values were edited": (
        "corrupt_partition",
        _in_the_database("UPDATE {features} SET phones = '[]' WHERE version = 1"),
    ),
    "stored rows were deleted": ("corrupt_partition", _in_the_database("DELETE FROM {features} WHERE id < '1'")),
    "a table was dropped": ("corrupt_partition", _in_the_database("DROP TABLE {features}")),
    "most places were renamed": ("excessive_churn", _next_month(Churn(renamed=0.7))),
    "the changelog hides changes": ("reconciliation_failed", _hide_changes),
    "the area changed": ("area_changed", lambda job, _: job.settings.update(area=WORLD_BOX)),
    "it is forced": ("forced", lambda *_: {"force_snapshot": True}),
    "a column is added": ("schema_changed", _next_month(edit=_add_a_column)),
}
