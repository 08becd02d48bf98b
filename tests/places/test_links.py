"""Particular places and features."""

import runpy
from xml.sax.saxutils import quoteattr

import pytest

from support.linked import LinkedJob, derived_rows, publish
from support.places import Overture, release_name
from waypost.paths import DEPLOYMENT
from waypost.places import osm_features
from waypost.places.link_score import fitted_weights

METRE = 1 / 111_195


def tags(given):
    return "".join(f"<tag k={quoteattr(key)} v={quoteattr(value)}/>" for key, value in given.items())


def node(number, lon, lat, given=None):
    inner = tags({"amenity": "yes"} | given) if given else ""
    return f'<node id="{number}" lat="{lat:.7f}" lon="{lon:.7f}">{inner}</node>'


def write_osm(job, elements):
    job.osm_file.write_text(f'<osm version="0.6">{"".join(elements)}</osm>')


def links(job):
    return {place: (kind, number) for place, kind, number, *_ in job.connection.execute("TABLE places.osm_links")}


@pytest.fixture
def job(database, connection, home, tmp_path):
    return LinkedJob(
        database, connection, home, Overture(tmp_path / "mirror", 20), area="planet", partition_rows=99_999
    )


SAME = [
    ({"name": "Аптека Здоровье"}, {"name": "АПТЕКА «Здоровье»"}),
    ({"name": "東京ラーメン横丁"}, {"name": "東京ラーメン横丁 本店"}),
    ({"name": "مطعم الشام"}, {"name": "Al Sham", "name:ar": "مطعم الشام"}),
    ({"name": "Caffè Müller GmbH"}, {"name": "Caffe Mueller"}),
    ({"name": "Joe's", "street": "12 High St"}, {"name": "Joes Fine Meats", "addr:full": "12 High Street, York YO1"}),
    ({"name": "St Mary Medical Ctr"}, {"name": "Saint Mary's Medical Center"}),
    ({"name": "Aldi"}, {"brand": "ALDI"}),
    (
        {"name": "Chez Paul Bistro Fin", "phones": ["+33 1 42 00 11 22"]},
        {"name": "Paul Marais", "phone": "01.42.00.11.22"},
    ),
]
OTHER = [
    ({"name": "Restaurant Löwen"}, {"name": "Restaurant Bären"}),
    ({"name": "Hotel Adler", "category": "hotel"}, {"name": "Apotheke Adler", "amenity": "pharmacy"}),
    ({"name": "Migros Bank"}, {"name": "Migros Bank Bancomat"}),
    ({"name": "Concourse A"}, {"name": "Concourse B"}),
    ({"name": "Lee's Deli"}, {"name": "Delightree"}),
    ({"name": "Terminal 1"}, {"name": "Terminal 2"}),
    (
        {"name": "Kiosk Huber", "street": "Seeweg 3"},
        {"name": "Optik Graf", "addr:street": "Seeweg", "addr:housenumber": "3"},
    ),
]


def test_what_is_one_place_and_what_is_two(job):
    cases = list(enumerate(SAME + OTHER, 1))
    write_osm(job, (node(number, number, 10 + 20 * METRE, feature) for number, (_, feature) in cases))
    publish(job, [place | {"lon": number, "lat": 10} for number, (place, _) in cases])
    assert links(job) == {place["name"]: ("node", number) for number, (place, _) in cases[: len(SAME)]}


def test_areas_edges_of_tiles_and_contested_features(job):
    corners = [node(10 + at, 5 + 400 * METRE * (at % 2), 400 * METRE * (at // 2)) for at in range(4)]
    outline = "".join(f'<nd ref="{number}"/>' for number in (10, 11, 13, 12, 10))
    zoo = {"type": "multipolygon", "tourism": "zoo", "name": "Tierpark Goldau"}
    spa = {"type": "multipolygon", "leisure": "spa", "name": "Therme Vals"}
    twins = [node(2, 7, 0, {"name": "Coop"}), node(3, 7, 140 * METRE, {"name": "Coop"})]
    write_osm(
        job,
        [
            node(1, -179.9999, 0, {"name": "Date Line Inn"}),
            *twins,
            *corners,
            f'<way id="1">{outline}</way>',
            f'<way id="2">{outline}{tags({"leisure": "park", "name": "Stadtpark Nord"})}</way>',
            f'<relation id="1"><member type="way" ref="1" role="outer"/>{tags(zoo)}</relation>',
            f'<relation id="2"><center lon="6" lat="0"/><member type="way" ref="9" role=""/>{tags(spa)}</relation>',
        ],
    )
    at_the_gate = [{"name": name, "lon": 5, "lat": 0} for name in ("Tierpark Goldau", "Stadtpark Nord")]
    # The middle one is nearer to the first feature, which the other needs.
    coops = [
        {"name": "Coop", "id": name, "lon": 7, "lat": north * METRE} for name, north in (("mid", 30), ("south", -60))
    ]
    others = [{"name": "Date Line Inn", "lon": 179.9999, "lat": 0}, {"name": "Therme Vals", "lon": 6, "lat": 0}]
    job.settings["partition_rows"] = 1
    publish(job, at_the_gate + coops + others)
    assert links(job) == {
        "Date Line Inn": ("node", 1),
        "south": ("node", 2),
        "mid": ("node", 3),
        "Stadtpark Nord": ("way", 2),
        "Tierpark Goldau": ("relation", 1),
        "Therme Vals": ("relation", 2),
    }


def test_an_edit_counts_even_if_duckdb_hashes_it_alike(job, duck):
    names = (
        "SELECT 'Station' || a || ' Nordic' || b || ' Markthalle' AS name FROM range(10) AS x (a), range(10) AS y (b)"
    )
    first, second = duck.value(
        f"SELECT list(name ORDER BY name)[:2] FROM ({names}) GROUP BY hash(name) ORDER BY count(*) DESC, 1"
    )
    write_osm(job, [node(1, 8, 47, {"name": first}), node(2, 8, 47, {"name": second})])
    for month, (name, number) in enumerate(((first, 1), (second, 2)), 1):
        job.overture.latest = release_name(month)
        publish(job, [{"id": "a", "name": name, "lon": 8, "lat": 47}])
        assert links(job) == {"a": ("node", number)}


def test_thousands_on_one_spot_link_by_their_own_names(job):
    names = [f"Stand {''.join(chr(97 + int(digit)) for digit in f'{number:04}')}x {number}" for number in range(2000)]
    write_osm(job, (node(number + 1, 8, 47, {"name": name}) for number, name in enumerate(names + ["Kiosk"] * 2000)))
    kiosks = [{"name": "Kiosk", "id": str(number)} for number in range(2000)]
    publish(job, [place | {"lon": 8, "lat": 47} for place in [{"name": name} for name in names] + kiosks])
    assert links(job) == {name: ("node", number + 1) for number, name in enumerate(names)}


def test_the_liechtenstein_extract_is_the_osm_side(job, real_data, duck):
    source = real_data / "osm/liechtenstein-2015.osm.pbf"
    osm_features.parse(job.home, "digest", source).attach(duck)
    assert [kind for (kind,) in duck.execute("SELECT DISTINCT number & 3 FROM osm_records ORDER BY 1")][:2] == [1, 2]
    named = "SELECT number::VARCHAR AS id, upper(array_to_string(names[1], ' ')) AS name, lon, lat + 0.0001 AS lat"
    features = duck.rows(f"{named} FROM osm_records WHERE name <> ''")
    job.osm_file.write_bytes(source.read_bytes())
    publish(job, features)
    right = [place for place, (_, number) in links(job).items() if int(place) >> 2 == number]
    assert len(right) > 0.95 * len(features) > 200


def test_a_rare_name_reaches_further_than_a_chains(job):
    branches = [node(10 + at, 8.01 + at / 100, 0.1, {"name": "Denner"}) for at in range(10)]
    write_osm(job, [node(1, 8.1, 0.2, {"name": "Uhrmacher Zwicky"}), *branches])
    north = {("Uhrmacher Zwicky", 8.1): 0.2 + 400 * METRE, ("Denner", 8.01): 0.1 + 280 * METRE}
    far = [{"name": name, "lon": lon, "lat": lat} for (name, lon), lat in north.items()]
    publish(job, [*far, {"name": "Denner", "id": "near", "lon": 8.02, "lat": 0.1 + 100 * METRE}])
    assert links(job) == {"Uhrmacher Zwicky": ("node", 1), "near": ("node", 11)}


def test_distant_edits_that_make_a_word_common_or_rare_act_as_a_rebuild_would(job):
    # The places are in the tile south of the features. One shares the whole name, and one only some words.
    cases = [("Zwicky", "Zwicky", 340), ("Atelier Amrein", "Atelier Amrein Gravuren", 30)]
    cases += [(name, name, 30) for name in ("Bodmer", "Caduff", "Dufour")]
    features = [node(1 + at, 8.01 + at / 50, 0.25, {"name": name}) for at, (_, name, _) in enumerate(cases)]
    namesakes = [node(10 + at, 8.2, 0.3 + at / 100, {"name": name}) for at, name in enumerate(["Zwicky", "Amrein"] * 9)]
    write_osm(job, features)
    publish(
        job,
        [
            {"name": name, "lon": 8.01 + at / 50, "lat": 0.25 - south * METRE}
            for at, (name, _, south) in enumerate(cases)
        ],
    )
    before = derived_rows(job.connection)
    assert len(links(job)) == len(cases)

    write_osm(job, features + namesakes)
    job.run()
    crowded = derived_rows(job.connection)
    assert "Zwicky" not in links(job)
    assert [place for place, *_ in crowded[0] - before[0]] == ["Atelier Amrein"]
    job.run(rebuild_derived=True)
    assert derived_rows(job.connection) == crowded

    write_osm(job, features)
    job.run()
    assert derived_rows(job.connection) == before


def test_the_score_on_real_labelled_pairs_does_not_get_worse(duck, real_data):
    benchmark = runpy.run_path(str(DEPLOYMENT / "benchmarks/link_quality.py"))
    sample = benchmark["Sample"](duck, real_data / "overture/labelled_pairs.parquet")
    everything, last_third = (row["f1"] for row in sample.whole())
    assert everything > 0.91
    assert last_third > 0.885
    assert min(row["f1"] for row in sample.reduced()) > 0.88
    assert fitted_weights() == pytest.approx(sample.fit(slice(None)), abs=0.02), "Run it with --write-weights"
