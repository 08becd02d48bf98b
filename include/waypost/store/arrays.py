"""Runs of Arrow values as the text of Postgres arrays."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def array_texts(values: pa.Array, bounds: Any) -> pa.Array:
    """One for each run of values between two neighbouring `bounds`."""
    texts = values.cast(pa.string())
    if pa.types.is_string(values.type):
        escaped = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"')
        texts = pc.binary_join_element_wise('"', escaped, '"', "")
    lists = pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), texts.fill_null("NULL"))
    return pc.binary_join_element_wise("{", pc.binary_join(lists, ","), "}", "")
