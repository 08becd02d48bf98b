"""Places and OSM features in the one form that link scoring and search documents are made from."""

import pyarrow as pa
import pyarrow.compute as pc

from waypost.matching.names import fold
from waypost.store.duck import Duck, quoted

_FOLDED = ("names", "street", "locality", "postcode", "brand", "categories")


def define_macros(duck: Duck) -> None:
    for script in (
        "macros",
        "derived/profile_macros",
        "derived/link_records",
        "derived/link_scores",
        "derived/link_keys",
    ):
        duck.run(f"places/{script}")


def fold_profiles(duck: Duck, into: str, query: str) -> None:
    """Create a table of the query's rows, with those of their texts that are compared by words folded."""
    rows = duck.arrow(query)
    for name in _FOLDED:
        if name in rows.column_names:
            folded = _fold_column(rows[name].combine_chunks())
            rows = rows.set_column(rows.column_names.index(name), name, folded)
    duck.create(into, rows)


def make_records(duck: Duck, into: str, query: str) -> None:
    """From a query for profiles."""
    fold_profiles(duck, "folded", query)
    duck.execute(f"CREATE OR REPLACE TABLE {quoted(into)} AS FROM link_records('folded'); DROP TABLE folded")


def _fold_column(column: pa.Array) -> pa.Array:
    if not pa.types.is_list(column.type):
        return fold(column)
    return pa.ListArray.from_arrays(pc.subtract(column.offsets, column.offsets[0]), fold(column.flatten()))
