"""What a feed says of everything stays with its own things in a merge."""

import pytest

from support.feeds import FEED, column, edited
from waypost.errors import BadInputError

OTHER = edited(edited(FEED, "agency.txt", "Lake Buses", "Ferries"), "stops.txt", "47.", "46.")
INFO = (
    "feed_publisher_name,feed_publisher_url,feed_lang,feed_start_date,feed_end_date\nP,https://example.org,de,20270101,"
)


def test_a_whole_feed_borrows_no_id_from_another(desk):
    dangling = edited(OTHER, "stops.txt", "P,Zürich,46.5,8.5,1,,\n", "") | {"shapes.txt": None}
    for feeds in ((FEED, dangling), (dangling, FEED)):
        with pytest.raises(BadInputError, match=r"parent_station that the feed does not define.*shape_id"):
            desk.merged(*feeds)


def test_older_translations_are_converted_and_one_by_text_keeps_to_its_feed(desk):
    current = {"translations.txt": "table_name,field_name,language,translation,record_id\nstops,stop_name,fr,Lac,007"}
    older = {"translations.txt": "trans_id,lang,translation\nMill,it,Mulino\nFerries,it,Traghetti\nNothing,it,Niente"}
    out = desk.merged(FEED | current, OTHER | older)
    assert column(out, "translations", "table_name", "language", "translation", "record_id", "field_value") == [
        ("stops", "fr", "Lac", "007", ""),
        ("stops", "it", "Mulino", "b:2", ""),
        ("agency", "it", "Traghetti", "", "Ferries"),
    ]
    assert "2 rows are converted, and 1 that translates nothing" in " ".join(desk.last("p").report["warnings"])


def test_blanket_transfer_fares_cover_their_own_leg_groups(desk):
    fares = {
        "fare_products.txt": "fare_product_id,amount,currency\nA,1.00,CHF\nB,2.00,CHF",
        "fare_leg_rules.txt": "leg_group_id,fare_product_id\nG,A\nH,B",
    }
    blanket = "from_leg_group_id,to_leg_group_id,transfer_count,fare_transfer_type\n,,2,0\nG,G,1,0"
    out = desk.merged(FEED | fares | {"fare_transfer_rules.txt": blanket}, OTHER | fares)
    assert column(out, "fare_transfer_rules", "from_leg_group_id", "to_leg_group_id", "transfer_count") == [
        ("H", "H", "2"),
        ("G", "G", "1"),
    ]


def test_a_transfer_at_a_shared_stop_holds_for_its_own_routes(desk):
    transfers = "from_stop_id,to_stop_id,from_route_id,transfer_type\n2,2,,3\n2,2,R2,1"
    out = desk.merged(FEED | {"transfers.txt": transfers}, edited(FEED, "agency.txt", "Lake Buses", "Ferries"))
    assert column(out, "transfers", "from_route_id", "to_route_id", "transfer_type") == [
        ("R1", "R1", "3"),
        ("R1", "R2", "3"),
        ("R2", "R1", "1"),
        ("R2", "R2", "1"),
    ]


@pytest.mark.parametrize(("other", "end"), [(OTHER, "20900630"), (FEED, "20901231")])
def test_feed_info_ends_with_the_first_vendor_to_end_but_not_with_its_own_earlier_season(desk, other, end):
    out = desk.merged(FEED | {"feed_info.txt": f"{INFO}20901231"}, other | {"feed_info.txt": f"{INFO}20900630"})
    assert column(out, "feed_info", "feed_end_date") == [end]


def test_what_the_merge_respells_is_reported_and_times_stay_exact(desk):
    marked = edited(
        edited(FEED, "stop_times.txt", "sequence\n", "sequence,timepoint\n"), "routes.txt", "type\n", "type,Tone\n"
    )
    other = edited(edited(OTHER, "agency.txt", "Zurich", "Berlin"), "routes.txt", "type\n", "type,TONE\n")
    out = desk.merged(marked, other)
    assert column(out, "stop_times", "timepoint")[5:] == ["1"] * 5
    assert desk.last("p").report["warnings"] == [
        "b/schedule: routes.txt: the column TONE is published as Tone.",
        "agency.txt: The time zone Europe/Berlin is published as Europe/Zurich, whose clocks agree.",
    ]
