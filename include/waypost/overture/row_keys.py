"""The ids and hashes of a release's rows, kept as one local artifact per partition. A delta compares with these."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from waypost.overture.columns import DETAILS, UNCOMPARED
from waypost.overture.plan import HASHING, Form, NeedsSnapshotError, Partition, Plan
from waypost.overture.schema import kind_of, stored_names
from waypost.overture.sources import Sources
from waypost.store.artifacts import Artifact, Artifacts, Facts
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck, literal, quoted
from waypost.store.value_hashes import Hashes, hash_named, hash_values

TABLE = "row_keys"
HASHES = ("hash", "compared_hash", "core_hash")


def keys_of(batch: pa.RecordBatch, form: Form) -> pa.Table:
    """`hash` covers all columns, `compared_hash` those that Overture's changelog compares, `core_hash` no details."""

    def hashed(name: str) -> Hashes:
        is_shaped = kind_of(batch.schema.field(name)) == "sources" == form.columns.get(name)
        return Sources(batch[name], form.shapes).hashes() if is_shaped else hash_values(batch[name])

    columns = {name: hashed(name) for name in stored_names(batch.schema, form.wanted)}
    hashes = {
        total: hash_named({name: one for name, one in columns.items() if name not in left_out}, len(batch))
        for total, left_out in zip(HASHES, ((), UNCOMPARED, DETAILS), strict=True)
    }
    return pa.table(
        {
            "id": batch["id"].cast(pa.string()),
            "version": batch["version"].cast(pa.string())
            if "version" in columns
            else pa.nulls(len(batch), pa.string()),
            **{total: one.view(np.int64) for total, one in hashes.items()},
        }
    )


def find_keys(artifacts: Artifacts, partitions: Sequence[Partition]) -> list[Artifact]:
    return [
        require(artifacts, partition.artifact, f"The local index of partition {number} ({partition.source.name})")
        for number, partition in enumerate(partitions)
    ]


def require(artifacts: Artifacts, name: str | None, label: str) -> Artifact:
    if not (artifact := artifacts.find(name or "none")):
        raise NeedsSnapshotError("corrupt_partition", f"{label} is missing or damaged.")
    return artifact


def attach_keys(duck: Duck, artifacts: Artifacts, view: str, loaded: Plan) -> list[Artifact]:
    """Its hashes are null unless they were made as they are today."""
    found = find_keys(artifacts, loaded.partitions)
    files = ", ".join(literal(artifact.file(TABLE)) for artifact in found)
    hashes = ", ".join(name if loaded.form.hashing == HASHING else f"NULL::BIGINT AS {name}" for name in HASHES)
    columns = f"id, version::VARCHAR AS version, {hashes}"
    duck.execute(f"CREATE OR REPLACE VIEW {quoted(view)} AS SELECT {columns} FROM read_parquet([{files}])")
    return found


class HashSet:
    """A release's row hashes. A hash covers the id, so a row whose hash is here is unchanged.

    They are sorted once for all partitions, and searched in a file, which keeps the planet's out of memory.
    """

    def __init__(self, artifacts: Artifacts, scratch: Path, loaded: Plan) -> None:
        def sort(duck: Duck) -> Facts:
            attach_keys(duck, artifacts, "held", loaded)
            duck.execute("CREATE VIEW hashes AS SELECT hash FROM held ORDER BY 1")
            return {}

        name = f"hashes-{fingerprint([partition.artifact for partition in loaded.partitions])}"
        source, path = artifacts.ensure(name, ["hashes"], sort).file("hashes"), scratch / "hashes"
        with path.open("wb") as stream, pq.ParquetFile(source) as hashes:
            stream.writelines(batch.column(0).to_numpy().tobytes() for batch in hashes.iter_batches(2**20))
        self._sorted = np.asarray(np.memmap(path, np.int64, "r"))

    def lacks(self, hashes: NDArray[np.int64]) -> NDArray[np.bool_]:
        # Searching in order stays within the processor's cache.
        order, lacking = hashes.argsort(), np.empty(len(hashes), bool)
        wanted = hashes[order]
        lacking[order] = self._sorted.take(self._sorted.searchsorted(wanted), mode="clip") != wanted
        return lacking
