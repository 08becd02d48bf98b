"""Search documents, and the numbers of their addresses."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waypost.lifecycle import tables
from waypost.paths import sql_file
from waypost.places import storing
from waypost.places.contract import NUMBERS, Tally
from waypost.places.derivation import Derivation
from waypost.places.records import fold_profiles
from waypost.places.search_vocabulary import vocabulary
from waypost.store.bulk import stage_keys
from waypost.store.copy import copy_into, packed
from waypost.store.database import Connection, lock_until_commit
from waypost.store.duck import Duck
from waypost.store.layout import Column

# Degrees, by level. A search looks in the nine cells around its point. Only the first format has the first level.
CELL_SIZES = [0.004, 0.02, 0.1, 0.5, 2.5]
_INTEGER_OID = 23
_BATCH_ROWS = 16_384
_NUMBER_COLUMNS = [
    Column("tile", "integer"),
    Column("number", "text"),
    Column("keys", "bytea"),
    Column("valid_from", "integer"),
]


def make_documents(duck: Duck, is_patch: bool) -> None:
    """From the places in the view `fresh`, the table `documents`.

    For a patch it has only those that differ from the documents of `held`, and `outdated` has the ones that go.
    """
    duck.run("places/derived/search_macros", cell_sizes=CELL_SIZES)
    short_forms = vocabulary().short_forms
    duck.create("short_forms", pa.table({"word": list(short_forms), "short": list(short_forms.values())}))
    if not is_patch:
        _documents_of(duck, "FROM search_inputs('fresh')")
        return
    duck.execute("CREATE TABLE suspects AS FROM search_suspects()")
    _documents_of(duck, "FROM search_inputs('held') SEMI JOIN (FROM suspects WHERE NOT is_changed) USING (id)")
    duck.execute("ALTER TABLE documents RENAME TO readdressed")
    _documents_of(duck, "FROM search_inputs('fresh') SEMI JOIN suspects USING (id)")
    duck.execute(
        "CREATE TABLE alike AS SELECT id FROM documents SEMI JOIN readdressed USING (id, words);"
        "DELETE FROM documents WHERE id IN (FROM alike);"
        "CREATE TABLE outdated AS SELECT search_key(id) AS key, id FROM suspects ANTI JOIN alike USING (id) WHERE is_held"
    )


def write_documents(derivation: Derivation, duck: Duck, connection: Connection) -> Tally:
    """For the places in the view `fresh`, given those of the release before in `held`."""
    is_patch = derivation.division.patches_search
    make_documents(duck, is_patch)
    stored_in = tables.stored_in(connection, derivation.id)
    # Storing the documents keeps one Postgres backend busy, and the rest is done meanwhile.
    with ThreadPoolExecutor(1) as pool, duck.beside() as other:
        learned = pool.submit(_learn_words, derivation, other, stored_in["search"])
        numbers = pool.submit(_number_rows, other, derivation.id) if stored_in[NUMBERS] == derivation.id else None
        if is_patch:
            storing.close(connection, derivation, derivation.child("search"), duck.arrow("FROM outdated"))
        written = storing.insert(connection, derivation, "search", duck, "FROM documents")
        learned.result()
        if numbers:
            copy_into(connection, derivation.child(NUMBERS), _NUMBER_COLUMNS, numbers.result())
    return Tally(recomputed=written, kept=duck.count("fresh") - written)


def _documents_of(duck: Duck, inputs: str) -> None:
    fold_profiles(duck, "folded", inputs)
    duck.run("places/derived/search_documents")
    duck.execute("DROP TABLE folded")


def _learn_words(derivation: Derivation, duck: Duck, holder: int) -> None:
    duck.set(vocabulary_words=vocabulary().words)
    words = duck.arrow(sql_file("places/derived/search_words"))
    with derivation.database.connect() as connection, connection.transaction():
        stage_keys(connection, "seen", [Column("word", "text"), Column("places", "integer")], words.to_batches())
        lock_until_commit(connection, "places:words")
        connection.execute(sql_file("places/derived/search_counts"), {"holder": holder})


def _number_rows(duck: Duck, generation_id: int) -> list[pa.RecordBatch]:
    rows = duck.arrow(f"SELECT *, {generation_id} AS valid_from FROM search_numbers() ORDER BY number, tile")
    at = rows.column_names.index("keys")
    return [batch.set_column(at, "keys", _on_the_wire(batch["keys"])) for batch in rows.to_batches(_BATCH_ROWS)]


def _on_the_wire(lists: pa.Array) -> pa.Array:
    """Postgres's binary `integer[]`: dimensions, nulls, type, length, first index, then each size and value."""
    keys = lists.flatten().to_numpy().astype(">i4")
    offsets = pc.subtract(lists.offsets, lists.offsets[0])
    values = pc.binary_join(pa.ListArray.from_arrays(offsets, packed([np.full_like(keys, 4), keys])), b"")
    header = (1, 0, _INTEGER_OID, np.diff(offsets.to_numpy()), 1)
    return pc.binary_join_element_wise(packed([np.full(len(lists), part, ">i4") for part in header]), values, b"")
