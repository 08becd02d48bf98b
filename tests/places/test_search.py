"""Particular queries."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.linked import LinkedJob, publish
from support.places import Overture
from waypost.matching.names import fold, fold_in_postgres
from waypost.places.searching import search_by_name


@pytest.fixture
def job(database, connection, home, tmp_path):
    return LinkedJob(
        database, connection, home, Overture(tmp_path / "mirror", 20), area="planet", partition_rows=99_999
    )


def test_search(job):
    job.settings["osm"] = None
    bakeries = [{"name": f"Bäckerei Filiale{n}", "lon": 8 + n / 100, "lat": 47} for n in range(1, 301)]
    publish(
        job,
        [
            *bakeries,
            {"name": "Café Zürichberg", "lon": 8.1, "lat": 47, "street": "Straßburgstraße 12", "town": "Zürich"},
            {"name": "Zurich", "lon": 8.2, "lat": 47},
            {"name": "Gare de l\u2019Est", "common": {"de": "Ostbahnhof"}, "lon": 2.3, "lat": 48.8},
            {"name": "Аптека Здоровье", "lon": 30, "lat": 50},
            {"name": "東京ラーメン", "lon": 139, "lat": 35},
            {"name": "Date Line", "lon": -179.999, "lat": 0},
            {"name": "100% _real_ O'Neil\\", "lon": 1, "lat": 1},
        ],
    )

    def first(query, near=(8.1, 47), count=1):
        return [place["name"] for place in search_by_name(job.connection, query, near, count)]

    for query in ("CAFE zurichberg", "caf zür", "zürichbreg", "cafe zurchberg", "cafe zuerichberg", "strassburgstr 12"):
        assert first(query) == ["Café Zürichberg"], query
    assert first("zurich", count=5) == ["Zurich", "Café Zürichberg"]
    for query in ("backerei", "b", "filia", "bakerei f"):
        assert first(query, (9.502, 47), 3) == [f"Bäckerei Filiale{n}" for n in (150, 151, 149)], query
    assert first("ostbahnhof") == first("gare de l'est", None) == ["Gare de l\u2019Est"]
    assert (first("ЗДОРОВ"), first("ラーメン")) == (["Аптека Здоровье"], ["東京ラーメン"])
    assert search_by_name(job.connection, "date", (179.999, 0), 1)[0]["distance_m"] == 222
    assert first("100% _real_ o'neil\\") == ["100% _real_ O'Neil\\"]
    assert first("strassburgstr 1") == first("%") == first("'); DROP TABLE x; --") == first("zzzzzz") == []
    # Postgres plans a session's first calls differently.
    with job.database.connect() as fresh:
        assert search_by_name(fresh, "nothing of this name", None, 10) == []


@given(
    texts=st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=1, max_codepoint=0x52F) | st.sampled_from("東京ガ한ไทย😀")),
        max_size=5,
    )
)
def test_postgres_folds_a_query_as_the_documents_were_folded(connection, texts):
    query = f"SELECT {fold_in_postgres('words').as_string()} FROM unnest(%s::text[]) AS words"
    assert [found for (found,) in connection.execute(query, (texts,))] == fold(pa.array(texts, pa.string())).to_pylist()
