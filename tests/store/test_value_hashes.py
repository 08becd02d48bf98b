import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from waypost.store.value_hashes import hash_values

KIND = pa.struct([("a", pa.list_(pa.string())), ("b", pa.list_(pa.string())), ("n", pa.int32())])
TEXTS = st.none() | st.lists(st.none() | st.text("a\0ü", max_size=10), max_size=2)
VALUES = st.none() | st.fixed_dictionaries({"a": TEXTS, "b": TEXTS, "n": st.none() | st.integers(0, 1)})


@given(values=st.lists(VALUES, min_size=1, max_size=30))
def test_values_hash_alike_exactly_if_they_are_equal_wherever_they_lie(values):
    hashes = hash_values(pa.array(values, KIND)).tolist()
    assert len(set(hashes)) == len(set(map(str, pa.array(values, KIND).to_pylist())))
    assert hash_values(pa.array(values, KIND)[1:]).tolist() == hashes[1:]
    other = pa.struct([("n", pa.int64()), ("b", pa.large_list(pa.large_string())), ("a", pa.list_(pa.string_view()))])
    assert hash_values(pa.array(values, other)).tolist() == hashes


def test_texts_that_differ_in_each_eighth_byte_differ():
    texts = pa.array([f"Bahnhof{chr(a)}strasse{chr(b)}, Bern" for a in range(128) for b in range(128)])
    assert len(set(hash_values(texts).tolist())) == len(texts)
    assert (hash_values(texts.dictionary_encode()) == hash_values(texts)).all()


def test_stored_hashes_do_not_change():
    value = {"text": "Zürich, Bahnhofstrasse", "list": [1.5, None], "count": 7, "flag": True}
    assert hash_values(pa.array([value])).tolist() == [6653878443599616679]
