import pytest

from support.scene import built

ROUTE = "92-7-j27-1"


def corridor(scene, stations=5):
    """Station n has the platforms `nh` and `nr`, mapped as the nodes n and 100 + n."""
    for nth in range(1, stations + 1):
        for suffix, north, node_id in (("h", 0, nth), ("r", 40, 100 + nth)):
            scene.served_platform(f"{nth}{suffix}", 600 * nth, north, number=8500000 + nth, name=f"S{nth}")
            scene.node(node_id, 600 * nth, north, uic_ref=8500000 + nth, ref__sloid=f"{nth}{suffix}")
    scene.trip(ROUTE, [f"{nth}h" for nth in range(1, stations + 1)], line="7", trip_headsign="Out")


def family_links(scene):
    return scene.build().query(
        "SELECT a.source_family_id, b.representative_relation_id, match_method FROM line_family_matches"
        " JOIN line_families AS a ON a.id = atlas_line_family_id JOIN line_families AS b ON b.id = osm_line_family_id"
        " ORDER BY ALL"
    )


def calls(scene, relation):
    query = f"SELECT canonical_stop_key FROM osm_route_relation_stops WHERE relation_id = '{relation}' ORDER BY id"
    return [key for (key,) in scene.query(query)]


@pytest.mark.parametrize(
    ("members", "tags", "method"),
    [
        ([1], {"route_id": ROUTE}, "exact_gtfs_route_id"),
        ([1], {"route_id": f"other;{ROUTE}"}, "exact_gtfs_route_id"),
        ([1], {"route_id": "92-7-j25-1", "ref": "B 7"}, "normalized_gtfs_route_id"),
        ([1], {"route_id": "92-7-j25-1", "ref": "8"}, None),
        ([999_999], {"route_id": "92-7-j25-1", "ref": "7"}, None),
        ([1], {"ref": ROUTE}, "display_route_id_match"),
        ([1, 2, 3, 104], {"ref": "7"}, "line_number_and_stops"),
        ([1, 2], {"ref": "7"}, "line_number_and_stops"),
        ([1], {"ref": "7"}, None),
        ([1, 2, 3, 999_999], {"ref": "7"}, None),
        ([1, 2, 3, 4], {"ref": "7", "route": "tram"}, None),
        ([1, 2, 3, 4], {"route_id": ROUTE, "network": "Flixbus"}, None),
    ],
)
def test_family_link_rules(scene, members, tags, method):
    corridor(scene)
    scene.route(10, members, **tags)
    assert family_links(scene) == ([(ROUTE, "10", method)] if method else [])


def test_a_contested_line_goes_to_the_stronger_rule(scene):
    corridor(scene)
    scene.route(10, [1, 2, 3, 4, 5], ref="7")
    scene.route(11, [1], ROUTE)
    assert family_links(scene) == [(ROUTE, "11", "exact_gtfs_route_id")]


def test_family_origins_and_which_relations_are_kept(scene):
    corridor(scene)
    scene.route(10, [1], "own")
    scene.route(11, [777])
    scene.master(20, [10, 11, 10, 15], "masters")
    scene.master(21, [10])
    scene.route(12, [1], "x-j26-1")
    scene.route(13, [1], "x-j27-1")
    scene.route(14, [1], ref="9")
    scene.route(15, [1], route="hiking")
    scene.route(16, [1])
    scene.route(17, [777])
    scene.master(22, [17])
    assert scene.build().query(
        "SELECT representative_relation_id, family_origin, gtfs_route_id, count(*) FROM line_families AS family"
        " JOIN itineraries ON line_family_id = family.id WHERE family.source = 'osm' GROUP BY ALL ORDER BY 1"
    ) == [
        ("10", "route_master", "masters", 2),
        ("12", "synthetic_gtfs_route_id", "x-j26-1", 2),
        ("14", "synthetic_ref_operator", None, 1),
        ("16", "synthetic_relation", None, 1),
    ]
    members = scene.query("SELECT route_master_id, relation_id FROM osm_route_master_members ORDER BY id")
    assert members == [("20", "10"), ("20", "11"), ("21", "10")]


def test_a_stop_listed_as_stop_and_platform_is_one_call_but_a_second_visit_is_another(scene):
    corridor(scene, 3)
    for nth in (1, 2, 3):
        scene.node(200 + nth, 600 * nth, -35, kind="stop_position", uic_ref=8500000 + nth)
    scene.node(300, 9000, uic_ref=8577777)
    scene.node(301, 9500)

    def both(nth):
        return [(200 + nth, "stop"), (nth, "platform")]

    scene.route(10, [*both(1), *both(2), *both(2), (3, "stop"), (3, "platform_exit_only"), *both(1)])
    scene.route(11, [(201, "stop"), (202, "stop"), (203, "stop"), 1, 2, 3])
    scene.route(12, [(201, "stop"), 777, 300, 301])
    scene.build()
    assert calls(scene, 10) == ["1h", "2h", "2h", "3h", "1h"]
    assert calls(scene, 11) == ["1h", "2h", "3h"]
    assert calls(scene, 12) == ["uic:8500001", "uic:8577777", "osm:301"]
    assert scene.query(
        "SELECT member_sequence, member_ref, resolved_node_id FROM osm_route_relation_members"
        " WHERE relation_id = '12' AND member_sequence < 2 ORDER BY id"
    ) == [(0, "201", "201"), (1, "777", None)]


@pytest.mark.parametrize(
    ("members", "direction", "expected"),
    [
        ([1, 2, 3, 4, 5], 0, (1.0, 1.0)),
        ([1, 102, 3, 4, 5], 0, (1.0, 1.0)),
        ([1, 2, 4, 5], None, (None, 0.8)),
        ([1, 2, 5], 0, None),
        ([5, 4, 3, 2, 1], None, None),
        ([1, 2, 3, 4, 5], 1, None),
    ],
)
def test_itineraries_link_on_four_fifths_of_their_stations_in_order(scene, members, direction, expected):
    corridor(scene)
    scene.route(10, members, ROUTE, direction)
    scores = scene.build().query("SELECT direction_score, overall_score FROM itinerary_matches")
    assert scores == ([expected] if expected else [])


def test_contested_itineraries_are_assigned_so_that_both_link(scene):
    corridor(scene, 6)
    scene.trip(ROUTE, ["1h", "2h", "3h", "4h"], line="7", trip_headsign="Short")
    scene.route(10, [1, 2, 3, 4, 5], ROUTE, 0)
    scene.route(11, [2, 3, 4, 5, 6], ROUTE, 0)
    links = scene.build().query(
        "SELECT a.representative_headsign, b.source_itinerary_id FROM itinerary_matches"
        " JOIN itineraries AS a ON a.id = atlas_itinerary_id JOIN itineraries AS b ON b.id = osm_itinerary_id"
    )
    assert dict(links) == {"Short": "10", "Out": "11"}


def test_a_real_line_links_across_five_timetable_years(home, real_data):
    swiss = real_data / "swiss"
    files = {
        "atlas": swiss / "atlas/sample_atlas.csv",
        "gtfs": swiss / "gtfs/gtfs_ch_zug_2021.zip",
        "osm": swiss / "osm/locarno.osm.xml",
        "border": swiss / "border/switzerland.geojson",
    }
    with built(home, files) as duck:
        assert duck.execute(
            "SELECT a.gtfs_route_id, b.gtfs_route_id, match_method FROM line_family_matches"
            " JOIN line_families AS a ON a.id = atlas_line_family_id"
            " JOIN line_families AS b ON b.id = osm_line_family_id"
        ) == [("91-46-j21-1", "91-46-j26-1", "normalized_gtfs_route_id")]
