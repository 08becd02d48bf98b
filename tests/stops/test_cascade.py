import pytest

from support.scene import NUMBER

NAME = "Town, Post"
OTHER = 8500002


def test_a_sloid_tag_beats_the_number_but_only_within_150_m(scene):
    scene.platform("a", 0)
    scene.platform("a1", 40)
    scene.platform("b", 2000, number=OTHER, name="B")
    scene.node(1, 39, uic_ref=NUMBER, ref__sloid="a")
    scene.node(2, 1, uic_ref=NUMBER, railway__ref__sloid="x; a1")
    scene.node(3, 2151, ref__sloid="b")
    assert scene.build().matches() == {("a", 1): "sloid_identifier", ("a1", 2): "sloid_identifier"}


def test_a_sloid_tag_on_a_pairs_second_node_brings_the_first_along(scene):
    scene.platform("a", 0)
    scene.node(1, 2, uic_ref=NUMBER)
    scene.node(2, 5, kind="stop_position", uic_ref=NUMBER, ref__sloid="a")
    assert scene.build().matches() == {("a", 2): "sloid_identifier", ("a", 1): "osm_group_propagation"}


def test_a_trios_sides_go_by_least_total_distance_and_its_middle_is_effectively_matched(scene):
    scene.platform("a", -30)
    scene.platform("b", -8)
    scene.node(1, -10, uic_ref=NUMBER)
    scene.node(2, 0, kind="stop_position", uic_ref=NUMBER)
    scene.node(3, 10, 5, uic_ref=NUMBER)
    assert scene.build().matches() == {("a", 1): "distance_matching_trio", ("b", 3): "distance_matching_trio"}
    assert scene.query("SELECT stop_type FROM stops_matched WHERE osm_node_id = '2'") == [("effectively_matched",)]


def test_exact_links_all_platforms_to_a_numbers_only_unit(scene):
    scene.platform("a", 0)
    scene.platform("b", 30)
    scene.node(1, 700, uic_ref=NUMBER)
    assert scene.build().matches() == {("a", 1): "exact", ("b", 1): "exact"}


def test_exact_links_a_numbers_only_platform_to_all_units_but_never_to_a_station(scene):
    scene.platform("a", 0)
    scene.node(1, 5, uic_ref=NUMBER)
    scene.node(2, 60, uic_ref=f"{OTHER}; {NUMBER}")
    scene.node(3, 1, kind="station", uic_ref=NUMBER)
    scene.node(4, 90, kind="station", aerialway="station", uic_ref=NUMBER)
    assert scene.build().matches() == {("a", 1): "exact", ("a", 2): "exact", ("a", 4): "exact"}


def test_exact_goes_by_label_whatever_its_case_and_gives_a_contested_label_to_the_nearest(scene):
    scene.platform("a", 0, label="A")
    scene.platform("b", 100, label="B")
    scene.node(1, 1, uic_ref=NUMBER, local_ref="b")
    scene.node(2, 300, uic_ref=NUMBER, local_ref="a")
    scene.node(3, 99, uic_ref=NUMBER, ref="a")
    assert scene.build().matches() == {("a", 3): "exact", ("b", 1): "exact"}


def test_exact_does_not_reach_kilometres(scene):
    scene.platform("a", 0)
    scene.node(1, 3200, uic_ref=NUMBER)
    assert scene.build().matches() == {}


def test_a_platform_keeps_its_own_node_when_that_merely_lacks_the_number(scene):
    scene.platform("a", 0)
    scene.platform("b", 30)
    scene.node(1, 2, uic_ref=NUMBER)
    scene.node(2, 32)
    assert scene.build().matches() == {("a", 1): "exact", ("b", 2): "distance_matching_3a"}


def test_a_platform_held_back_for_a_node_that_stays_ambiguous_gets_the_numbered_one(scene):
    scene.platform("a", 0)
    scene.platform("b", 100)
    scene.node(1, 2, uic_ref=NUMBER)
    scene.node(2, 120)
    scene.node(3, 79)
    assert scene.build().matches() == {("a", 1): "exact", ("b", 1): "exact"}


@pytest.mark.parametrize(("metres", "expected"), [(499.9, {("a", 1): "name"}), (500.1, {})])
def test_a_name_alone_links_up_to_500_m_and_counts_once_however_many_tags_repeat_it(scene, metres, expected):
    scene.platform("a", 0, name="Town,Post")
    scene.node(1, metres, name=NAME, uic_name=NAME)
    assert scene.build().matches() == expected


def test_a_contested_name_goes_to_the_nearest_platform_and_several_candidates_go_by_label(scene):
    scene.platform("a", 0)
    scene.platform("b", 200)
    scene.node(1, 190, gtfs__name=NAME)
    scene.platform("c", 5000, number=OTHER, name="C", label="2")
    scene.node(2, 5200, name="C", local_ref="1")
    scene.node(3, 5300, name="C", local_ref="2")
    assert scene.build().matches() == {("b", 1): "name", ("c", 3): "name"}


def test_a_name_does_not_take_a_node_from_the_station_whose_number_it_has(scene):
    scene.platform("rail", 0, number=OTHER, name="Town")
    scene.platform("a", 100)
    scene.platform("b", 130)
    scene.node(1, 101, name="Town", uic_ref=NUMBER)
    scene.node(2, 131, uic_ref=NUMBER)
    assert set(scene.build().matches()) == {("a", 1), ("b", 2)}


def opposite_kerbs(scene):
    """The nearest nodes are the wrong ones."""
    scene.served_platform("a", 0)
    scene.served_platform("b", 20)
    scene.served_platform("end", 900, number=OTHER, name="Town, End")
    scene.node(1, 18, uic_ref=NUMBER, uic_name=NAME)
    scene.node(2, 2, uic_ref=NUMBER, uic_name=NAME)
    scene.node(3, 900, uic_ref=OTHER, uic_name="Town, End")
    scene.trip("92-1-j27-1", ["a", "end"], direction=0)
    scene.trip("92-1-j27-1", ["end", "b"], direction=1)


def test_shared_route_tokens_beat_distance_even_with_last_years_id(scene):
    opposite_kerbs(scene)
    scene.route(10, [1, 3], "92-1-j26-1", direction=0)
    scene.route(11, [3, 2], "92-1-j26-1", direction=1)
    matches = scene.build().matches()
    assert (matches["a", 1], matches["b", 2]) == ("route_gtfs_tokens", "route_gtfs_tokens")


def test_direction_labels_of_the_two_sides_compare_equal(scene):
    opposite_kerbs(scene)
    scene.route(10, [1, 3])
    scene.route(11, [3, 2])
    matches = scene.build().matches()
    assert (matches["a", 1], matches["b", 2]) == ("route_gtfs_direction", "route_gtfs_direction")


def test_tied_route_scores_decide_nothing(scene):
    opposite_kerbs(scene)
    scene.route(10, [1, 2], "92-1-j27-1")
    matches = scene.build().matches()
    assert (matches["a", 2], matches["b", 1]) == ("distance_matching_1_uic_ref", "distance_matching_1_uic_ref")


@pytest.mark.parametrize("key", ["uic_ref", "uic_name", "name"])
@pytest.mark.parametrize(("north", "stage"), [(0, "distance_matching_1"), (100, "long_distance_group_proximity")])
def test_a_station_is_assigned_as_a_whole(scene, key, north, stage):
    """Greedily, b would take node 1 and leave a with nothing in reach."""
    scene.platform("a", 0)
    scene.platform("b", 45)
    tags = {key: NUMBER if key == "uic_ref" else NAME}
    scene.node(1, 40, north, **tags)
    scene.node(2, 90, north, **tags)
    assert scene.build().matches() == {("a", 1): f"{stage}_{key}", ("b", 2): f"{stage}_{key}"}


def test_an_equal_label_links_the_nearest_such_node_within_50_m(scene):
    scene.platform("a", 0, label="3")
    scene.node(1, 2)
    scene.node(2, 30, local_ref="3")
    scene.node(3, 45, local_ref="3")
    assert scene.build().matches() == {("a", 2): "distance_matching_2"}


@pytest.mark.parametrize(("metres", "expected"), [(49.9, {("a", 1): "distance_matching_3a"}), (50.1, {})])
def test_the_only_node_within_50_m_links_once_other_labels_are_dropped(scene, metres, expected):
    scene.platform("a", 0, label="1")
    scene.node(1, metres)
    scene.node(2, 3, local_ref="2")
    assert scene.build().matches() == expected


@pytest.mark.parametrize(("nearest", "second", "links"), [(3, 12.1, True), (3, 11.9, False), (1, 9.9, False)])
def test_the_nearest_of_several_links_only_by_a_clear_margin(scene, nearest, second, links):
    scene.platform("a", 0)
    scene.node(1, nearest)
    scene.node(2, -second)
    assert scene.build().matches() == ({("a", 1): "distance_matching_3b"} if links else {})


def test_the_second_pass_takes_what_a_clear_margin_left(scene):
    scene.platform("a", 0)
    scene.platform("b", 20, number=OTHER)
    scene.node(1, 1)
    scene.node(2, 35)
    expected = {("a", 1): "distance_matching_3b", ("b", 2): "distance_matching_3a_second_pass"}
    assert scene.build().matches() == expected


def test_duplicates_follow_their_representative_and_a_pair_follows_its_platform(scene):
    scene.platform("x:10", 0, label="1")
    scene.platform("x:9", 3, label="1")
    scene.node(1, 2, uic_ref=NUMBER)
    scene.node(2, 6, kind="stop_position", uic_ref=NUMBER)
    assert scene.build().matches() == {
        ("x:10", 1): "exact",
        ("x:9", 1): "duplicate_propagation",
        ("x:10", 2): "osm_group_propagation",
    }
    assert scene.query(
        "SELECT sloid, representative_sloid, duplicate_group_sloids FROM atlas_stops ORDER BY sloid"
    ) == [("far", None, None), ("x:10", None, '["x:10","x:9"]'), ("x:9", "x:10", '["x:10","x:9"]')]


def test_only_a_platform_with_nothing_at_all_within_50_m_has_no_nearby_counterpart(scene):
    scene.platform("a", 0)
    scene.platform("b", 200)
    scene.node(1, 40, kind="station")
    rows = scene.build().query("SELECT sloid, stop_type, match_type FROM stops_matched WHERE sloid IN ('a', 'b')")
    assert rows == [("a", "atlas_unmatched", None), ("b", "atlas_unmatched", "no_nearby_counterpart")]


def test_hundreds_of_stops_on_one_coordinate_all_find_a_partner(scene):
    for nth in range(600):
        scene.platform(f"p{nth}", 0)
        scene.node(nth + 1, 4, uic_ref=NUMBER, name=NAME)
    matches = scene.build().matches()
    assert len({sloid for sloid, _ in matches}) == len({node for _, node in matches}) == len(matches) == 600


def test_a_bus_platform_is_not_linked_to_an_underground_node(scene):
    scene.served_platform("a", 0)
    scene.served_platform("b", 3000, number=NUMBER + 1)
    scene.trip("bus", ["a", "b"])
    for node, east in ((1, 2), (3, 3002)):
        scene.node(node, east, kind="stop_position", subway="yes", railway="stop", name="Post")
    scene.node(2, 14, highway="bus_stop", name="Post")
    assert scene.build().matches() == {("a", 2): "distance_matching_3a"}
