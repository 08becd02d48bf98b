"""GTFS-Realtime messages as Arrow columns, so that no Python code runs for each of their calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.transit.gtfs_realtime_pb2 import DESCRIPTOR, FeedMessage
from numpy.typing import NDArray
from ptars import HandlerPool

from waypost.formats.realtime import MAX_TIMESTAMP

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Parts:
    """Structs of one type, each with the place of what holds it."""

    values: pa.StructArray
    owner: Numbers

    def __len__(self) -> int:
        return len(self.owner)

    def __getitem__(self, path: str) -> pa.Array:
        return pc.struct_field(self.values, path.split("."))

    def numbers(self, path: str, absent: float = np.nan) -> Numbers:
        """Floats, unless what stands for an absent one is an integer."""
        kind = pa.int64() if isinstance(absent, int) else pa.float64()
        return np.asarray(self[path].cast(kind, safe=False).fill_null(absent))

    def seconds(self, path: str) -> tuple[Numbers, Numbers]:
        """Instants, with NaN for none, and which of them were given in milliseconds."""
        given = self.numbers(path)
        is_finer = given > MAX_TIMESTAMP
        return np.where(is_finer, np.floor(given / 1000), np.where(given > 0, given, np.nan)), is_finer

    def each(self, path: str) -> Parts:
        return Parts(pc.list_flatten(self[path]), np.asarray(pc.list_parent_indices(self[path])))

    def where(self, is_kept: Numbers) -> Parts:
        if not is_kept.any():
            return Parts(self.values.slice(0, 0), self.owner[:0])
        return self if is_kept.all() else Parts(self.values.filter(is_kept), self.owner[is_kept])


@dataclass(frozen=True)
class Messages:
    # When each was sent.
    times: Numbers
    entities: Parts
    # The places of those that could not be decoded, and so have no entities.
    unreadable: list[int]

    def having(self, part: str) -> Parts:
        """The entities with a `trip_update`, `vehicle` or `alert`."""
        is_deleted = np.asarray(self.entities["is_deleted"].fill_null(False))
        return self.entities.where(np.asarray(self.entities[part].is_valid()) & ~is_deleted)


def decode(contents: Sequence[bytes], times: Sequence[float]) -> Messages:
    try:
        batch, unreadable = handler().list_to_record_batch(list(contents)), []
    except ValueError:
        unreadable = [place for place, content in enumerate(contents) if not _is_readable(content)]
        batch = handler().list_to_record_batch([b"" if nth in unreadable else one for nth, one in enumerate(contents)])
    whole = Parts(batch.to_struct_array(), np.arange(len(batch)))
    return Messages(np.asarray(times, float), whole.each("entity"), unreadable)


@cache
def handler() -> Any:
    return HandlerPool([DESCRIPTOR]).get_for_message(FeedMessage.DESCRIPTOR)


def _is_readable(content: bytes) -> bool:
    try:
        handler().list_to_record_batch([content])
    except ValueError:
        return False
    return True
