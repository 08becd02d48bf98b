"""The ids and hashes of a release's rows, kept as one local artifact per partition. A delta compares with these."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from waypost.overture.plan import NeedsSnapshotError, Partition
from waypost.paths import Home
from waypost.store.artifacts import Artifact, Artifacts, Facts
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck, literal, quoted

TABLE = "row_keys"
COLUMNS = ("id", "version", "core_hash", "detail_hash")


def artifacts_in(home: Home) -> Artifacts:
    return Artifacts(home, "places")


def find_keys(home: Home, partitions: Sequence[Partition]) -> list[Artifact]:
    return [
        require(home, partition.artifact, f"The local index of partition {number} ({partition.source.name})")
        for number, partition in enumerate(partitions)
    ]


def require(home: Home, name: str | None, label: str) -> Artifact:
    if not (artifact := artifacts_in(home).find(name or "none")):
        raise NeedsSnapshotError("corrupt_partition", f"{label} is missing or damaged.")
    return artifact


def attach_keys(duck: Duck, home: Home, view: str, partitions: Sequence[Partition]) -> list[Artifact]:
    found = find_keys(home, partitions)
    files = ", ".join(literal(artifact.file(TABLE)) for artifact in found)
    duck.execute(f"CREATE OR REPLACE VIEW {quoted(view)} AS FROM read_parquet([{files}])")
    return found


def hashes_name(table: str, partitions: Sequence[Partition]) -> str:
    return f"{table}-hashes-{fingerprint([partition.artifact for partition in partitions])}"


class HashSet:
    """One table's hashes in a release. A hash covers the id, so a row whose hash is here is unchanged.

    They are sorted once for all partitions, and searched in a file, which keeps the planet's out of memory.
    """

    def __init__(self, home: Home, scratch: Path, table: str, partitions: Sequence[Partition]) -> None:
        def sort(duck: Duck) -> Facts:
            attach_keys(duck, home, "held", partitions)
            duck.execute(f"CREATE VIEW hashes AS SELECT {table}_hash FROM held ORDER BY 1")
            return {}

        source = artifacts_in(home).ensure(hashes_name(table, partitions), ["hashes"], sort).file("hashes")
        path = scratch / f"{table}.hashes"
        with path.open("wb") as stream, pq.ParquetFile(source) as hashes:
            stream.writelines(batch.column(0).to_numpy().tobytes() for batch in hashes.iter_batches(2**20))
        self._sorted = np.asarray(np.memmap(path, np.int64, "r"))

    def lacks(self, hashes: NDArray[np.int64]) -> NDArray[np.bool_]:
        # Searching in order stays within the processor's cache.
        order, lacking = hashes.argsort(), np.empty(len(hashes), bool)
        wanted = hashes[order]
        lacking[order] = self._sorted.take(self._sorted.searchsorted(wanted), mode="clip") != wanted
        return lacking
