import pytest


@pytest.mark.parametrize(
    ("extract", "nodes", "routes", "masters"),
    [
        ("swiss/osm/locarno.osm.xml", 25, 38, 15),
        ("swiss/osm/zurich_centre_2017.osm.xml", 137, 122, 41),
        ("swiss/osm/bern_centre_2017.osm.xml", 58, 80, 20),
    ],
)
def test_a_city_extract_loads_whole(real_job, real_data, extract, nodes, routes, masters):
    real_job.serve("osm", (real_data / extract).read_bytes())
    real_job.run()
    assert real_job.value("SELECT count(*) FROM stops.osm_nodes WHERE osm_node_id !~ 'way'") == nodes
    assert real_job.value("SELECT count(*) FROM stops.osm_route_relations") == routes
    assert real_job.value("SELECT count(*) FROM stops.osm_route_masters") == masters


def test_a_whole_country_as_pbf_gives_only_its_stops(real_job, real_data):
    real_job.serve("osm", (real_data / "osm/liechtenstein-2015.osm.pbf").read_bytes())
    real_job.run()
    assert 250 < real_job.value("SELECT count(*) FROM stops.osm_nodes") < 600
    assert real_job.value("SELECT count(*) FROM stops.osm_route_relation_stops") > 200
    in_the_country = "SELECT bool_and(geom && ST_MakeEnvelope(9.4, 47, 9.7, 47.3, 4326)) FROM stops.stops_matched"
    assert real_job.value(f"{in_the_country} WHERE osm_node_id IS NOT NULL")


@pytest.fixture
def real_job(job, real_data):
    files = {
        "atlas": "atlas/sample_atlas.csv",
        "gtfs": "gtfs/gtfs_ch_zug_2021.zip",
        "border": "border/switzerland.geojson",
    }
    for role, file in files.items():
        job.serve(role, (real_data / "swiss" / file).read_bytes())
    return job


def test_the_s5_links_to_the_regular_train_and_bays_are_no_duplicates(real_job, real_data):
    real_job.serve("osm", (real_data / "swiss/osm/zurich_centre_2017.osm.xml").read_bytes())
    real_job.run()
    linked = "SELECT atlas_line_family_id FROM stops.line_family_matches"
    assert real_job.value(f"SELECT atlas_line_id FROM stops.line_families WHERE id = ({linked})") == "91-S05-Z-j21-1"
    real_job.serve("osm", (real_data / "swiss/osm/sample_osm.xml").read_bytes())
    real_job.run(allow_shrink=True)
    assert real_job.value("SELECT count(*) FROM stops.problems WHERE problem_type = 'duplicates'") == 0
