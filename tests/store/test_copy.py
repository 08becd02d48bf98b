import json

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from psycopg import sql

from waypost.store.copy import copy_into
from waypost.store.layout import Column

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
TYPES = {
    "smallint": (st.integers(-(2**15), 2**15 - 1), pa.int64()),
    "integer": (st.integers(-(2**31), 2**31 - 1), pa.int64()),
    "bigint": (st.integers(-(2**63), 2**63 - 1), pa.int64()),
    "double precision": (st.floats(allow_nan=False), pa.float64()),
    "boolean": (st.booleans(), pa.bool_()),
    "text": (TEXT, pa.string()),
    "jsonb": (st.lists(TEXT, max_size=2).map(json.dumps), pa.string()),
}


@given(st.data())
def test_any_columns_arrive_unchanged(connection, data):
    types = data.draw(st.lists(st.sampled_from(sorted(TYPES)), min_size=1, max_size=6))
    rows = data.draw(st.lists(st.tuples(*(TYPES[name][0] | st.none() for name in types)), max_size=12))
    columns = [Column(f"c{nth}", name, False) for nth, name in enumerate(types)]
    table = pa.table(
        {column.name: pa.array([row[nth] for row in rows], TYPES[column.type][1]) for nth, column in enumerate(columns)}
    )
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(f"CREATE TEMP TABLE t ({', '.join(f'{column.name} {column.type}' for column in columns)})")

    assert copy_into(connection, sql.Identifier("t"), columns, table.to_batches(5)) == len(rows)
    expected = [
        tuple(json.loads(value) if name == "jsonb" and value else value for name, value in zip(types, row, strict=True))
        for row in rows
    ]
    assert connection.execute("SELECT * FROM t ORDER BY ctid").fetchall() == expected
