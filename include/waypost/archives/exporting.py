"""An archive's messages as files again, or as flat Parquet."""

from contextlib import ExitStack
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from waypost.archives.chunks import Chunks, Message, file_names
from waypost.archives.recorder import messages_between
from waypost.formats.realtime_tables import Messages, decode

_MESSAGES_AT_ONCE = 20
_FILES = {"trip_update": "trip_updates", "vehicle": "vehicle_positions", "alert": "alerts"}


def export_files(recording: Chunks, since: int, until: int, folder: Path) -> int:
    """Each is named by when it arrived, in a folder named after its feed."""
    count = 0
    for feed in recording.feeds(since, until):
        (folder / feed).mkdir(parents=True, exist_ok=True)
        taken: dict[int, int] = {}
        for part in messages_between(recording, feed, since, until):
            for name, (_, content) in zip(file_names((one for one, _ in part), taken), part, strict=True):
                (folder / feed / name).write_bytes(content)
            count += len(part)
    return count


def export_parquet(recording: Chunks, since: int, until: int, folder: Path) -> int:
    """A row for each call of a trip update, each vehicle and each alert."""
    folder.mkdir(parents=True, exist_ok=True)
    count, writers = 0, dict[str, pq.ParquetWriter]()
    with ExitStack() as opened:
        for feed in recording.feeds(since, until):
            for part in messages_between(recording, feed, since, until):
                for some in batched((one for one in part if one[0].is_usable), _MESSAGES_AT_ONCE, strict=False):
                    count += len(some)
                    messages = decode([content for _, content in some], [one.at for one, _ in some])
                    for kind, name in _FILES.items():
                        if len(table := _flat(messages, kind, feed, some)):
                            if name not in writers:
                                writer = pq.ParquetWriter(folder / f"{name}.parquet", table.schema, compression="zstd")
                                writers[name] = opened.enter_context(writer)
                            writers[name].write_table(table)
    return count


def _flat(messages: Messages, kind: str, feed: str, some: tuple[Message, ...]) -> pa.Table:
    entities = messages.having(kind)
    times = {
        name: np.array([getattr(one, field) for one, _ in some])[entities.owner]
        for name, field in (("sent_at", "at"), ("received_at", "received"))
    }
    table = pa.table(
        {"feed": pa.array([feed] * len(entities), pa.string()), "entity_id": entities["id"]}
        | {name: pa.array(seconds, pa.timestamp("s", "UTC")) for name, seconds in times.items()}
        | {field.name: entities[f"{kind}.{field.name}"] for field in entities[kind].type}
    )
    if kind == "trip_update":
        # An update without calls, as a cancellation is, keeps its row.
        calls = entities.each("trip_update.stop_time_update")
        bare = np.setdiff1d(np.arange(len(entities)), calls.owner)
        owners = np.concatenate([calls.owner, bare])
        order, values = (
            np.argsort(owners, kind="stable"),
            pa.concat_arrays([calls.values, pa.nulls(len(bare), calls.values.type)]),
        )
        table = table.drop_columns("stop_time_update").take(owners[order]).append_column("call", values.take(order))
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table.rename_columns([name.replace(".", "_").replace("trip_trip_", "trip_") for name in table.column_names])
