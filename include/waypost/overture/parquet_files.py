"""Overture's Parquet files: checked against the catalog, pruned by row group, and fetched again when damaged."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from json import JSONDecodeError
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tenacity

from waypost.errors import BadInputError, MissingError
from waypost.overture.area import Area
from waypost.overture.projection import foreign_crs, in_degrees
from waypost.overture.releases import File
from waypost.overture.storage import RangedFile

log = logging.getLogger(__name__)

# Whichever comes first. A coastline takes megabytes.
BATCH_ROWS, BATCH_BYTES = 32_768, 32 * 2**20
# A column with fewer bytes than this for each value repeats a few texts, which are then decoded and hashed once.
_REPEATING_BYTES = 4
_READS = 3
_BOX_COLUMNS = (("bbox.xmin", "min"), ("bbox.ymin", "min"), ("bbox.xmax", "max"), ("bbox.ymax", "max"))
# Arrow reports a page that does not decompress as an OSError.
_DECODING_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, UnicodeError, JSONDecodeError)


class DamagedError(BadInputError):
    def __init__(self, file: File, cause: str) -> None:
        super().__init__(f"The file {file.name} is damaged: {cause}. Get a whole copy.")


@dataclass(frozen=True)
class OpenFile:
    file: File
    source: RangedFile
    parquet: pq.ParquetFile
    crs: Any

    @classmethod
    def open(cls, file: File) -> OpenFile:
        try:
            source = RangedFile(file.location)
            if file.size is not None and source.size != file.size:
                raise DamagedError(file, f"it has {source.size:,} bytes, and should have {file.size:,}")
            metadata = pq.read_metadata(source)
            options = {"pre_buffer": True, "page_checksum_verification": True, "read_dictionary": _repeating(metadata)}
            parquet = pq.ParquetFile(source, metadata=metadata, **options)
            crs = foreign_crs(metadata)
        except MissingError:
            raise MissingError(
                f"The file {file.name} is gone. Overture's own releases expire after about 60 days."
            ) from None
        except _DECODING_ERRORS as error:
            raise DamagedError(file, "it is cut off, or is not Parquet") from error
        if file.rows is not None and parquet.metadata.num_rows != file.rows:
            raise DamagedError(file, f"it has {parquet.metadata.num_rows:,} rows, and the catalog says {file.rows:,}")
        return cls(file, source, parquet, crs)

    def row_groups_in(self, area: Area) -> dict[int, int]:
        """The row groups that may hold a feature of the area, with their sizes. One without statistics may."""
        metadata = self.parquet.metadata
        positions = {metadata.schema.column(nth).path: nth for nth in range(metadata.num_columns)}

        def may_overlap(group: pq.RowGroupMetaData) -> bool:
            box = []
            for path, bound in _BOX_COLUMNS:
                statistics = group.column(positions[path]).statistics if path in positions else None
                if self.crs or statistics is None or not statistics.has_min_max or statistics.null_count:
                    return True
                box.append(getattr(statistics, bound))
            return area.overlaps(box)

        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return {nth: group.num_rows for nth, group in enumerate(groups) if group.num_rows and may_overlap(group)}

    def require_columns(self, columns: Sequence[str]) -> None:
        present = self.parquet.schema_arrow.names
        if missing := sorted(set(columns) - set(present)):
            raise BadInputError(
                f"The file {self.file.name} lacks the column {missing[0]}. It has {', '.join(present)}."
            )

    def batches(
        self, row_groups: Sequence[int], columns: Sequence[str], rows: int = BATCH_ROWS
    ) -> Iterator[pa.RecordBatch]:
        self.require_columns(columns)
        # One at a time, since each has dictionaries of its own.
        for nth in row_groups:
            group, seen = self.parquet.metadata.row_group(nth), 0
            size = max(1, min(rows, BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)))
            try:
                for batch in self.parquet.iter_batches(size, [nth], columns, use_threads=False):
                    batch.validate(full=True)
                    seen += len(batch)
                    yield in_degrees(batch, self.crs) if self.crs and "geometry" in columns else batch
            except _DECODING_ERRORS as error:
                raise DamagedError(self.file, "some of its rows cannot be decoded") from error
            if seen != group.num_rows:
                raise DamagedError(self.file, "it has fewer rows than its footer says")


def _repeating(metadata: pq.FileMetaData) -> list[str]:
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns)) if metadata.num_row_groups else ()
    return [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.physical_type == "BYTE_ARRAY"
        and chunk.total_uncompressed_size < _REPEATING_BYTES * chunk.num_values
        and chunk.path_in_schema != "geometry"
    ]


def refetching[Result](work: Callable[[], Result]) -> Result:
    """A cache on the way may have delivered damage that the origin does not have."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(DamagedError),
        stop=tenacity.stop_after_attempt(_READS),
        wait=tenacity.wait_fixed(0.2),
        before_sleep=lambda state: log.warning("%s Reading it again.", state.outcome and state.outcome.exception()),
        reraise=True,
    )
    return retrying(work)
