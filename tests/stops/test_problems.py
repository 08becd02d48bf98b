from support.scene import NUMBER


def matched_station(scene, nth, metres=1, platform=None, **tags):
    scene.platform(f"p{nth}", 3000 * nth, number=NUMBER + nth, **{"name": f"S{nth}"} | (platform or {}))
    scene.node(nth + 1, 3000 * nth, metres, **{"uic_ref": NUMBER + nth} | tags)


def test_distance_priorities_and_the_allowance_for_long_sbb_platforms(scene):
    for nth, metres in enumerate((14.9, 15.1, 24.9, 25.1, 79.9, 80.1)):
        matched_station(scene, nth, metres)
    matched_station(scene, 6, 200, {"operator": "SBB"})
    assert scene.build().problems("distance") == {"p1": 3, "p2": 3, "p3": 2, "p4": 2, "p5": 1, "p6": 3}


def test_the_worst_differing_attribute_wins_and_a_missing_one_is_no_problem(scene):
    matched_station(scene, 0, uic_ref=8512345, operator="X")
    matched_station(scene, 1, uic_name="Elsewhere")
    matched_station(scene, 2, platform={"label": "1"}, local_ref="2", operator="X")
    matched_station(scene, 3, operator="X")
    matched_station(scene, 4, platform={"label": "a"}, local_ref="A", uic_name="s4", operator="pag")
    matched_station(scene, 5, platform={"operator": "SBB"}, operator="DB;CFF", uic_ref=f"8512345;{NUMBER + 5}")
    matched_station(scene, 6, platform={"label": "1", "name": "Long,Name"}, uic_name="Long, Name")
    assert scene.build().problems("attributes") == {"p0": 1, "p1": 1, "p2": 2, "p3": 3}


def test_routes_contradict_a_match_only_on_evidence_from_both_ends(scene):
    names = ["agrees", "other_line", "other_direction", "no_routes", "other_ends", "same_ends"]
    scene.served_platform("end", -3000, number=8510000, name="End")
    scene.node(100, -3000, uic_name="End", uic_ref=8510000)
    for nth, name in enumerate(names):
        scene.served_platform(name, 3000 * nth, number=NUMBER + nth, name=name)
        scene.node(nth + 1, 3000 * nth, uic_ref=NUMBER + nth, uic_name=name)
        scene.trip(f"line{nth}-j27", [name, "end"])
    scene.route(11, [1, 100], "line0-j26")
    scene.route(12, [2, 100], "line0-j27", direction=0)
    scene.route(13, [3, 100], "line2-j27", direction=1)
    scene.route(15, [100, 5])
    scene.route(16, [6, 100])
    expected = {"other_line": 2, "other_direction": 2, "other_ends": 2}
    assert scene.build().problems("contradicts_route_matching") == expected


def test_unmatched_priorities(scene):
    def ambiguous(sloid, east, number, nearest, nodes):
        """The number's nodes are out of reach, and the nearest element is a station."""
        scene.platform(sloid, east, number=number, name=sloid)
        scene.node(number, east, nearest, kind="station")
        for nth in range(nodes):
            scene.node(number * 10 + nth, east, 2000 + 100 * nth, uic_ref=number)

    ambiguous("unknown_number", 0, 8500010, 10, nodes=0)
    ambiguous("isolated", 3000, 8500011, 81, nodes=1)
    ambiguous("remote", 6000, 8500012, 51, nodes=1)
    ambiguous("counts_differ", 9000, 8500013, 10, nodes=2)
    ambiguous("plain", 12000, 8500014, 10, nodes=1)
    scene.node(1, 0, 5, kind="station", uic_ref=8577777)
    scene.node(2, 9000, 5, kind="station", uic_ref=8500013)
    found = scene.build().problems("unmatched")
    expected = {"unknown_number": 1, "isolated": 1, "remote": 2, "counts_differ": 2, "plain": 3}
    expected |= {"1": 1, "2": None, "8500012": 2, "8500014": 3}
    assert {key: found.get(key) for key in expected} == expected


def test_duplicates_on_each_side(scene):
    scene.platform("a1", 0, label="1")
    scene.platform("a2", 2, label="1")
    scene.node(1, 1, uic_ref=NUMBER, local_ref="1")
    scene.node(2, 5, kind="stop_position", uic_ref=NUMBER, local_ref="1")
    scene.node(3, 3000, uic_ref=8500002, local_ref="B")
    scene.node(4, 3040, uic_ref=8500002, local_ref="b")
    scene.node(5, 3080, kind="stop_position", uic_ref=8500002, local_ref="B")
    scene.node(6, 3120, uic_ref=8500002, local_ref="B", train="yes")
    scene.platform("c1", 6000, number=8500003, name="C", label="1")
    scene.platform("c2", 6000, number=8500003, name="C", label="1")
    assert scene.build().problems("duplicates") == {"a1": 2, "3": 3, "4": 3, "c1": 2, "c2": 2}
    assert scene.query("SELECT duplicate_group_node_ids FROM osm_nodes WHERE osm_node_id = '4'") == [('["3","4"]',)]


def test_a_lone_node_is_one_platforms_and_the_others_is_missing(scene):
    for east, number, kind in ((0, NUMBER, "platform"), (5000, NUMBER + 1, "stop_position")):
        scene.platform(f"a {kind}", east + 30, number=number)
        scene.platform(f"b {kind}", east, number=number)
        scene.node(number, east + 3, kind=kind, uic_ref=number)
    assert scene.build().problems("shared_node") == {"a platform": 2}
    assert scene.query("SELECT sloid FROM stops_matched WHERE is_shared") == [("a platform",), ("a stop_position",)]


def test_a_branch_of_the_operator_is_no_problem(scene):
    for nth, (ours, theirs) in enumerate([("TPF Auto", "TPF"), ("BOS", "BOS/rtb;X"), ("TPF", "TPFX"), ("SBB", "SBC")]):
        scene.platform(theirs, 1000 * nth, number=NUMBER + nth, operator=ours)
        scene.node(nth + 1, 1000 * nth, uic_ref=NUMBER + nth, operator=theirs)
    assert scene.build().problems("attributes") == {"TPFX": 3, "SBC": 3}
