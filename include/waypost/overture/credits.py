"""The datasets and licences behind a release's rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

Credits = Counter[tuple[str | None, str | None]]

# Before September 2025 a source named its dataset only.
_LICENCE_OF = {
    "foursquare": "Apache-2.0",
    "alltheplaces": "CC0-1.0",
    **dict.fromkeys(
        ("meta", "microsoft", "msft", "brightquery", "pinmeto", "krick", "renderseo", "dac", "overture"),
        "CDLA-Permissive-2.0",
    ),
}


def count_credits(batch: pa.RecordBatch) -> Credits:
    """Source entries by dataset and licence."""
    if "sources" not in batch.schema.names or not hasattr(batch["sources"].type, "value_type"):
        return Counter()
    sources = pc.list_flatten(batch["sources"])
    fields = getattr(sources.type, "names", ())
    columns = {
        name: (pc.struct_field(sources, name) if name in fields else pa.nulls(len(sources), pa.string()))
        for name in ("dataset", "license")
    }
    groups = pa.table(columns).group_by(list(columns), use_threads=False).aggregate([([], "count_all")]).to_pylist()
    return Counter({(group["dataset"], group["license"]): group["count_all"] for group in groups})


def summarise(entries: Iterable[tuple[str | None, str | None, int]]) -> tuple[list[str], list[dict[str, Any]]]:
    """The licences, and each dataset with its licence and number of source entries."""
    totals: Credits = Counter()
    for dataset, licence, count in entries:
        if dataset or licence:
            totals[dataset, licence or _LICENCE_OF.get((dataset or "").lower())] += count
    datasets = [
        {"dataset": dataset, "licence": licence, "entries": totals[dataset, licence]}
        for dataset, licence in sorted(totals, key=str)
    ]
    return sorted({licence for _, licence in totals if licence}), datasets
