import pytest

from support.scene import NUMBER

STOP = "stop_position"


def groups(scene):
    rows = scene.build().query(
        "SELECT group_kind, representative_node_id::INTEGER, list_sort(list(node_id::INTEGER))"
        " FROM osm_stops JOIN osm_stop_members ON osm_stop_id = id WHERE stop_kind <> 'single' GROUP BY ALL"
    )
    return {tuple(members): (kind, representative) for kind, representative, members in rows}


def platforms(scene, *positions):
    for east in positions:
        scene.platform(f"p{east}", east)


@pytest.mark.parametrize(("side", "is_trio"), [(14.9, True), (15.1, False)])
def test_a_trio_needs_both_sides_within_15_m_and_its_smaller_id_as_text_represents_it(scene, side, is_trio):
    platforms(scene, -10, 10)
    scene.node(9, -13, uic_ref=NUMBER)
    scene.node(5, 0, kind=STOP, uic_ref=NUMBER)
    scene.node(10, side, uic_ref=NUMBER)
    assert groups(scene) == ({(5, 9, 10): ("osm_trio", 10)} if is_trio else {})


def test_equal_counts_pair_within_15_m(scene):
    platforms(scene, 0, 40)
    for node_id, east in ((1, 0), (3, 40)):
        scene.node(node_id, east, uic_ref=NUMBER)
        scene.node(node_id + 1, east, 14, kind=STOP, uic_ref=NUMBER)
    assert groups(scene) == {(1, 2): ("osm_pair_uic_equal_15m", 1), (3, 4): ("osm_pair_uic_equal_15m", 3)}


@pytest.mark.parametrize(
    ("platform_positions", "second", "pairs"),
    [((0, 100, 200), 16, True), ((0, 100, 200), 14, False), ((0,), 16, False), ((0,), 21, True), ((), 21, False)],
)
def test_otherwise_the_margin_is_smaller_when_the_count_of_units_comes_out_right(
    scene, platform_positions, second, pairs
):
    platforms(scene, *platform_positions)
    scene.node(1, 0, uic_ref=NUMBER)
    scene.node(2, 10, kind=STOP, uic_ref=NUMBER)
    scene.node(3, -second, kind=STOP, uic_ref=NUMBER)
    scene.node(4, 500, uic_ref=NUMBER)
    assert groups(scene) == ({(1, 2): ("osm_pair_uic", 1)} if pairs else {})


@pytest.mark.parametrize(
    ("platform_tags", "stop_tags", "pairs"),
    [
        ({}, {"uic_ref": NUMBER}, True),
        ({"uic_name": "Town, Post"}, {}, True),
        ({}, {}, False),
        ({"uic_ref": 8512345}, {"uic_ref": NUMBER}, False),
    ],
)
def test_a_shared_name_pairs_nodes_that_are_tied_to_one_number(scene, platform_tags, stop_tags, pairs):
    platforms(scene, 0)
    scene.node(1, 0, name="Post", **platform_tags)
    scene.node(2, 5, kind=STOP, name="Post", **stop_tags)
    assert groups(scene) == ({(1, 2): ("osm_pair_name_equal_15m", 1)} if pairs else {})


def test_a_tram_stop_pairs_with_its_stop_position_and_is_found_under_that_ones_label(scene):
    scene.platform("a", 0, label="A")
    scene.platform("b", 300, label="B")
    scene.node(1, 0, kind="", railway="tram_stop", uic_ref=NUMBER)
    scene.node(2, 4, kind=STOP, uic_ref=NUMBER, local_ref="A")
    scene.node(3, 600, uic_ref=NUMBER)
    assert groups(scene) == {(1, 2): ("osm_pair_tram_equal_15m", 1)}
    assert scene.matches() == {("a", 1): "exact", ("a", 2): "osm_group_propagation"}


def test_a_stop_wide_ref_is_no_platform_label(scene):
    scene.node(1, 0, uic_ref=NUMBER, ref="2771")
    scene.node(2, 100, uic_ref=8500002, ref="46")
    scene.node(3, 130, uic_ref=8500002, ref="46")
    scene.node(4, 300, uic_ref=8500003, ref="7")
    scene.node(5, 305, kind=STOP, uic_ref=8500003, ref="7")
    scene.node(6, 400, ref="7", local_ref="C")
    labels = scene.build().query("SELECT osm_node_id, osm_local_ref FROM osm_nodes WHERE osm_local_ref IS NOT NULL")
    assert dict(labels) == {"4": "7", "5": "7", "6": "C"}


def test_a_way_is_kept_only_as_an_aerialway_station_or_for_a_number_that_no_node_has(scene):
    scene.platform("a", 1000, number=8500002)
    scene.node(1, 0, uic_ref=f"{NUMBER};8500009")
    scene.node(2, 0, kind="", amenity="bench")
    scene.way(1, 5, uic_ref=NUMBER)
    scene.way(2, 1003, uic_ref=8500002)
    scene.way(3, 50, uic_ref=NUMBER, aerialway="station", public_transport="station")
    scene.way(4, 70, aerialway="gondola")
    nodes = scene.build().query("SELECT osm_node_id, osm_node_type FROM osm_nodes WHERE osm_node_id <> '999999'")
    assert dict(nodes) == {"1": "platform", "way_2": None, "way_3": "aerialway"}
    assert scene.matches() == {("a", "way_2"): "exact"}


def test_thousands_of_duplicates_list_their_first_hundred(scene):
    for number in range(3000):
        scene.platform(f"p{number:04}", 0, label="1")
        scene.node(number + 1, 0, uic_ref=8500001, local_ref="1")
        scene.stop(f"s{number}", 0, didok=8500001, platform_code="1")
    scene.build()
    assert len(scene.matches()) < 2 * 3000
    groups = "SELECT DISTINCT representative_sloid, json_array_length(duplicate_group_sloids) FROM atlas_stops"
    assert set(scene.query(groups)) == {(None, None), (None, 100), ("p0000", 100)}
    assert scene.query("SELECT max(json_array_length(duplicate_group_node_ids)) FROM osm_nodes") == [(100,)]
    assert scene.query("SELECT count(*) FROM gtfs_stop_identity_resolution WHERE resolved_sloid = 'p2999'") == [(3000,)]
