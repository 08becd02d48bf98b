import shutil

import pyarrow as pa
import pytest

from support.places import FALLBACKS, damage_a_page
from waypost.errors import BadInputError, RefusedError
from waypost.overture import conversion
from waypost.samples.overture_world import QUIET_MONTH


@pytest.mark.parametrize("cause", FALLBACKS)
def test_each_cause_ends_in_a_right_snapshot_and_the_month_after_in_a_delta(loaded, overture, cause):
    reason, arrange = FALLBACKS[cause]
    assert loaded.run(**arrange(loaded, overture) or {}) == reason
    assert loaded.contract.mode == "snapshot"
    loaded.assert_serves()
    if cause != "a column is added":
        overture.next_month(QUIET_MONTH)
        assert loaded.run() == "delta"
        loaded.assert_serves()


def test_a_fallback_midway_leaves_the_predecessor_whole(loaded, overture):
    first = overture.latest
    FALLBACKS["the changelog hides changes"][1](loaded, overture)
    assert loaded.run() == "reconciliation_failed"
    loaded.rollback()
    loaded.assert_serves(first)


def test_a_local_index_lost_between_two_partitions_falls_back(loaded, overture):
    overture.next_month(QUIET_MONTH)
    refresh = loaded.plan()
    refresh.load_partition(0)
    shutil.rmtree(loaded.home.artifacts)
    assert refresh.load_partition(1) == {"partition": 1, "fell_back": True}
    loaded.finish(refresh)
    assert (loaded.contract.fallback_reason, loaded.contract.counts.added) == ("corrupt_partition", None)
    loaded.assert_serves()


def test_a_snapshot_is_reconciled_too(job):
    refresh = job.plan()
    job.load(refresh)
    job.connection.execute("DELETE FROM places_store.features_g1 WHERE ctid = '(0,1)'")
    with pytest.raises(RefusedError, match="not reconciled"):
        refresh.publish()
    job.finish(refresh)
    assert job.contract.fallback_reason == "reconciliation_failed"
    job.assert_serves()


def test_the_sample_catches_a_faulty_conversion_that_the_hashes_cannot(loaded, overture, monkeypatch):
    first, ordered = overture.latest, conversion._ordered
    monkeypatch.setattr(conversion, "_ordered", lambda field: ordered(field).replace('"phones"', '"emails"'))
    overture.next_month()
    with pytest.raises(RefusedError, match=r"reconciliation_failed: The phones of .* reads back differently"):
        loaded.run()
    loaded.assert_serves(first)


@pytest.mark.parametrize("damage", ["page", "cut", "empty"])
def test_a_damaged_release_file_fails_by_name_and_a_repaired_one_resumes(loaded, overture, damage):
    first = overture.latest
    file = overture.mirror.release_files(overture.next_month())[0]
    whole = file.read_bytes()
    damage_a_page(file) if damage == "page" else file.write_bytes(whole[: -100 if damage == "cut" else 0])
    with pytest.raises(BadInputError, match=f"{file.name} is damaged"):
        loaded.run()
    loaded.clean_up()
    loaded.assert_serves(first)
    file.write_bytes(whole)
    assert loaded.run() == "delta"
    loaded.assert_serves()


def test_an_id_that_a_release_repeats_is_named(loaded, overture):
    overture.next_month(edit=lambda group: pa.concat_tables([group, group.slice(0, 1)]))
    with pytest.raises(BadInputError, match=r"has the id \S+ more than once"):
        loaded.run()
