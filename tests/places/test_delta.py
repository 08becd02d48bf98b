import json

import numpy as np
import pytest

from support.places import AREA, release_name
from waypost.samples.overture_world import QUIET_MONTH, Churn


def written(job):
    return job.value(f"SELECT count(*) FROM places_store.features WHERE valid_from = {job.head.id}")


def test_a_realistic_month_writes_the_table_anew_and_fills_the_contract(loaded, overture):
    first, before = overture.latest, loaded.expected()
    loaded.assert_serves()
    assert loaded.run() == "unchanged"
    overture.next_month()
    assert loaded.run() == "delta"
    loaded.assert_serves()

    after = loaded.expected()
    changed = sum(after[place]["version"] != before[place]["version"] for place in after.keys() & before.keys())
    added, removed = len(after.keys() - before.keys()), len(before.keys() - after.keys())
    ((contract,),) = loaded.connection.execute("SELECT to_jsonb(r) FROM places.releases AS r WHERE is_current")
    expected = {
        "release": overture.latest,
        "predecessor": first,
        "mode": "delta",
        "fallback_reason": None,
        "schema_version": "2.0.0",
        "area": {"box": list(AREA)},
        "added": added,
        "changed": changed,
        "removed": removed,
        "unchanged": len(after) - added - changed,
        "licences": ["Apache-2.0", "CC0-1.0", "CDLA-Permissive-2.0"],
    }
    assert {name: contract[name] for name in expected} == expected
    assert sum(partition["rows"] for partition in contract["partitions"]) == len(after) == contract["row_count"]
    assert {"dataset": "Overture", "licence": "CDLA-Permissive-2.0", "entries": len(after)} in contract["datasets"]
    assert contract["timings"].keys() == {"preflight", "partitions", "finish", "reconcile", "derived"}
    assert written(loaded) == len(after)
    block = json.loads((loaded.home.data / "stats.json").read_bytes())["places"]
    assert (block["release"], block["added"]) == (overture.latest, added)


def test_a_quiet_month_writes_only_what_changed_even_if_every_row_is_stamped_anew(loaded, overture):
    before = loaded.expected()
    overture.next_month(Churn(rescored=0.05, restamped=True))
    assert loaded.run() == "delta"
    loaded.assert_serves()
    rescored = sum(row["confidence"] != before[place]["confidence"] for place, row in loaded.expected().items())
    assert written(loaded) == rescored
    assert rescored > 20


def test_places_that_cross_the_edge_or_are_taken_down_are_repaired_and_counted(loaded, overture):
    inside = np.flatnonzero(overture.places["lon"] < AREA[2])
    outside = np.flatnonzero(overture.places["lon"] > AREA[2])

    def cross(places):
        places["lon"][inside[:3]], places["lon"][outside[:4]] = 120.0, 8.2
        return places

    base = overture.latest
    overture.next_month(Churn(), cross)
    announced = overture.places
    overture.mirror.publish(overture.latest, np.delete(announced, inside[3:5]))
    overture.mirror.write_changelog(overture.latest, overture.mirror.releases[base], announced)
    assert loaded.run() == "delta"
    loaded.assert_serves()
    counts = loaded.contract.counts
    assert (counts.added, counts.removed, counts.changed, counts.repaired) == (4, 5, 0, 5)


@pytest.mark.parametrize("churn", [Churn(), Churn(removed=0.03), Churn(readdressed=1)])
def test_absent_change_type_folders_mean_no_such_rows(loaded, overture, churn):
    overture.next_month(churn)
    assert loaded.run() == "delta"
    loaded.assert_serves()


@pytest.mark.parametrize(
    ("held", "base", "outcome"),
    [
        ("month before", "month before", "delta"),
        ("month before", "the .0", "missing_predecessor"),
        ("the .0", "the .0", "delta"),
        ("the .0", "month before", "missing_predecessor"),
    ],
)
def test_a_patch_release_with_either_base(loaded, overture, held, base, outcome):
    releases = {"month before": overture.latest, "the .0": overture.next_month()}
    loaded.run(release=releases[held])
    patch = release_name(1, patch=10)
    overture.mirror.publish(release_name(1, patch=9), overture.places)
    overture.mirror.publish(patch, overture.world.a_month_after(overture.places, QUIET_MONTH), releases[base])
    assert loaded.run() == outcome
    loaded.assert_serves(patch)


def test_a_place_that_changes_back_is_served_once(loaded, overture):
    original = overture.places
    overture.next_month(QUIET_MONTH)
    loaded.run()
    overture.next_month(Churn(), lambda _: original)
    assert loaded.run() == "delta"
    loaded.assert_serves()
