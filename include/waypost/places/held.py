"""The ids and hashes of a release's rows, kept as one local artifact per partition. A delta compares with these."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from waypost.paths import Home
from waypost.places.contract import NeedsSnapshotError, Partition
from waypost.store.artifacts import Artifact, Artifacts
from waypost.store.duck import Duck, literal, quoted

TABLE = "row_keys"
COLUMNS = ("id", "version", "core_hash", "detail_hash")
_NO_ROWS = "SELECT '' AS id, 0 AS version, 0::BIGINT AS core_hash, 0::BIGINT AS detail_hash WHERE false"


def artifacts_in(home: Home) -> Artifacts:
    return Artifacts(home, "places")


def attach_keys(duck: Duck, home: Home, view: str, partitions: Sequence[Partition]) -> list[Artifact]:
    found = []
    for number, partition in enumerate(partitions):
        if not (artifact := artifacts_in(home).find(partition.artifact or "none")):
            cause = f"The local index of partition {number} ({partition.source.name}) is missing or damaged."
            raise NeedsSnapshotError("corrupt_partition", cause)
        found.append(artifact)
    files = ", ".join(literal(artifact.file(TABLE)) for artifact in found)
    duck.execute(
        f"CREATE OR REPLACE VIEW {quoted(view)} AS " + (f"FROM read_parquet([{files}])" if found else _NO_ROWS)
    )
    return found


class HashSet:
    """One table's hashes in the view `held`. A hash covers the id, so a row whose hash is here is unchanged.

    They are sorted into a file, which keeps the planet's out of this process's own memory.
    """

    def __init__(self, duck: Duck, table: str) -> None:
        path = duck.scratch / f"{table}.hashes"
        with path.open("wb") as stream:
            for batch in duck.connection.sql(f"SELECT {table}_hash FROM held ORDER BY 1").to_arrow_reader():
                stream.write(batch.column(0).to_numpy().tobytes())
        self._sorted = np.memmap(path, np.int64, "r") if path.stat().st_size else None

    def lacks(self, hashes: NDArray[np.int64]) -> NDArray[np.bool_]:
        if self._sorted is None:
            return np.ones(len(hashes), bool)
        found: NDArray[np.bool_] = self._sorted.take(self._sorted.searchsorted(hashes), mode="clip") != hashes
        return found
