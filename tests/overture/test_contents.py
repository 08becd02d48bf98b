"""The check of a release's columns and positions, and loading plain files again."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import shapely

from support.overture import OvertureJob, current
from support.places import without
from waypost.errors import HeldError
from waypost.lifecycle import leaving
from waypost.samples.overture_rows import render
from waypost.samples.overture_world import World


def with_column(rows, name, values):
    return rows.set_column(rows.column_names.index(name), name, values)


def moved(change):
    def edit(rows):
        shapes = shapely.transform(shapely.from_wkb(rows["geometry"].to_pylist()), change)
        return with_column(rows, "geometry", pa.array(shapely.to_wkb(shapes)))

    return edit


def with_primary_names(value):
    def edit(rows):
        names = [{**(one or {}), "primary": value} for one in rows["names"].to_pylist()]
        return with_column(rows, "names", pa.array(names, rows["names"].type))

    return edit


FAULTS = {
    "null names": (without("names"), "names is filled for 0 %"),
    "null primary names": (with_primary_names(None), "names(.primary)? is filled for"),
    "empty primary names": (with_primary_names(""), "names(.primary)? is filled for"),
    "no sources": (lambda rows: rows.drop_columns(["sources"]), "sources is filled for 0 %"),
    "only id and geometry": (lambda rows: rows.select(["id", "geometry"]), "is filled for 0 %"),
    "at 0, 0": (moved(lambda at: 0 * at), "100 % of its features are at 0, 0"),
    "in another country": (moved(lambda at: at + (6, 0)), "lie around"),  # noqa: RUF005
    "at one spot": (moved(lambda at: 0 * at + at[0]), "share their position|lie around"),
}


@pytest.fixture
def load(database, connection, home, tmp_path):
    def load(rows, kind="place"):
        pq.write_table(rows, tmp_path / "in.parquet")
        load.job = OvertureJob(database, connection, home, type=kind, files=str(tmp_path / "in.parquet"))
        return load.job.run()

    return load


@pytest.fixture(scope="module")
def places():
    return render(World(400, 1, (8.0, 47.0, 8.5, 47.4)).first)


def assert_holds_each_fault(load, rows, kind, faults=FAULTS):
    load(rows, kind)
    served = current(load.job)
    for edit, said in map(FAULTS.get, faults):
        with pytest.raises(HeldError, match=said):
            load(edit(rows), kind)
    assert current(load.job) == served


def test_a_release_with_emptied_columns_or_displaced_features_is_held(load, places):
    assert_holds_each_fault(load, places, "place")


def test_also_on_real_buildings(load, real_data):
    rows = pq.read_table(real_data / "overture/themes/buildings_soma.parquet").replace_schema_metadata()
    assert_holds_each_fault(load, rows, "building", ("only id and geometry", "at 0, 0", "in another country"))


def test_also_on_real_places_whose_announced_changes_pass(load, real_data):
    rows = pq.read_table(real_data / "overture/places/boulder_2026-04.parquet").replace_schema_metadata()
    assert_holds_each_fault(load, rows, "place", ("null primary names", "at 0, 0"))
    later = without("operating_status")(rows).drop_columns(["categories"])
    load(later.filter(pc.greater(later["confidence"], 0.3)))
    assert load.job.value("SELECT count(categories), count(*) > 1000 FROM overture_mine.current") == 0


@pytest.mark.parametrize("fault", ["null names", "only id and geometry", "at 0, 0"])
def test_a_first_release_is_held_too_and_can_be_rejected(load, places, fault):
    with pytest.raises(HeldError, match=r"have a name|nothing but|at 0, 0"):
        load(FAULTS[fault][0](places))
    leaving.reject(load.job.connection, load.job.dataset)
    assert load.job.run() == "rejected"
    assert load(places) == "no_predecessor"


def test_an_extract_that_grows_has_not_moved(load, places):
    load(places)
    more = render(World(1600, 1, (9.0, 47.0, 12.0, 49.0)).first[400:])
    load(pa.concat_tables([places, more]))
    assert len(current(load.job)) == 1600


def test_a_forced_snapshot_keeps_its_predecessor_and_changes(load, places):
    query = "SELECT (predecessor, added, removed)::text FROM overture_mine.releases WHERE is_current"
    load(places[:390])
    first = load.job.contract.release
    load(places[5:])
    assert load.job.run(force_snapshot=True) == "forced"
    assert load.job.value(query) == f"({first},10,5)"
    assert load.job.value("SELECT count(*) FROM overture_mine.changes") == 15


def test_a_forced_snapshot_after_a_rollback_loads_the_served_files_if_they_are_still_there(load, places, tmp_path):
    load(places[:390])
    job, served = load.job, current(load.job)
    pq.write_table(places, tmp_path / "next.parquet")
    job.settings["files"] = str(tmp_path / "next.parquet")
    job.run()
    job.rollback()
    assert (job.run(force_snapshot=True), current(job)) == ("forced", served)

    pq.write_table(places, tmp_path / "in.parquet")
    idle = job.plan(force_snapshot=True)
    assert (idle.reason, "are gone" in idle.explanation, current(job)) == ("rolled_back", True, served)
