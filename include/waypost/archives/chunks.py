"""The archive itself: each hour's messages of a feed as `.tar.zst` blobs, with an index in Postgres."""

import io
import tarfile
from collections.abc import Iterable, Iterator
from compression import zstd
from dataclasses import dataclass, field
from itertools import groupby

from waypost.archives.messages import Stamp
from waypost.paths import sql_file
from waypost.registry.context import Registry
from waypost.store.database import Connection, lock_until_commit
from waypost.store.digests import spool

HOUR = 3600
MOST_BYTES = 64 * 2**20
# Successive messages repeat each other, so the window must hold a few. The slow level is only affordable when small.
_SMALL_BYTES, _SLOW_LEVEL, _QUICK_LEVEL = 2**20, 19, 9
# How far back a feed's last message may be, for a day without any to count as a gap.
_LONGEST_GAP = 31 * 86_400

Message = tuple[Stamp, bytes]


def lock(connection: Connection, dataset: str) -> None:
    """Until the commit, nobody else adds the same messages."""
    lock_until_commit(connection, f"chunks:{dataset}")


def add(
    registry: Registry,
    connection: Connection,
    dataset: str,
    feed: str,
    messages: Iterable[Message],
    of_any_feed: bool = False,
) -> int:
    """Keep those that it lacks, and count them. The caller has the lock, and the messages fit in memory."""
    added = 0
    for hour, group in groupby(sorted(messages, key=lambda one: one[0].at), lambda one: one[0].at // HOUR * HOUR):
        query = (
            "SELECT unnest(digests) FROM waypost.archive_chunks WHERE (dataset, hour) = (%s, %s) AND (feed = %s OR %s)"
        )
        known = {digest for (digest,) in connection.execute(query, (dataset, hour, feed, of_any_feed))}
        first = {one[0].digest: one for one in reversed(list(group)) if one[0].digest not in known}
        if new := sorted(first.values(), key=lambda one: (one[0].at, one[0].received)):
            _write(registry, connection, {"dataset": dataset, "feed": feed, "hour": hour}, new)
            added += len(new)
    return added


def compressed(messages: list[Message]) -> bytes:
    """Any `tar` reads it, should the database ever be lost."""
    whole = io.BytesIO()
    with tarfile.open(fileobj=whole, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, (_, content) in zip(file_names((one for one, _ in messages), {}), messages, strict=True):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    setting = zstd.CompressionParameter
    level = _SLOW_LEVEL if whole.tell() <= _SMALL_BYTES else _QUICK_LEVEL
    options: dict[int, int] = {setting.compression_level: level, setting.window_log: 26, setting.checksum_flag: 1}
    # It costs a fifth more bytes, unless the usual search cannot reach back to the message before.
    options[setting.enable_long_distance_matching] = any(len(content) > _SMALL_BYTES for _, content in messages)
    return zstd.compress(whole.getbuffer(), options=options)


def file_names(stamps: Iterable[Stamp], seen: dict[int, int]) -> Iterator[str]:
    """`seen` counts the messages of each second so far."""
    for one in stamps:
        seen[one.received] = seen.get(one.received, 0) + 1
        yield f"{one.received}.pb" if seen[one.received] == 1 else f"{one.received}_{seen[one.received]}.pb"


def _write(registry: Registry, connection: Connection, where: dict[str, object], messages: list[Message]) -> None:
    stamps = [one for one, _ in messages]
    with registry.spare_file() as path:
        payload = spool([compressed(messages)], path)
        registry.keep_blob(connection, payload)
    usable = [one.at for one in stamps if one.is_usable]
    index = {name: [getattr(one, name) for one in stamps] for name in Stamp.__dataclass_fields__}
    sizes = {"blob": payload.digest, "size": payload.size, "raw_size": sum(len(content) for _, content in messages)}
    span = {"first_at": min(usable, default=None), "last_at": max(usable, default=None)}
    connection.execute(sql_file("archives/add_chunk"), where | index | sizes | span)


@dataclass
class Chunks:
    """A `Recording`."""

    registry: Registry
    connection: Connection
    dataset: str
    # By the feeds that are being recorded, since when.
    recording: dict[str, int] = field(default_factory=dict)
    # By feed and digest, the blob that has a message and its place there.
    _places: dict[tuple[str, int], tuple[str, int]] = field(default_factory=dict)

    def span(self) -> tuple[int, int] | None:
        first, last = self.connection.execute(sql_file("archives/span"), {"dataset": self.dataset}).fetchall()[0]
        return None if first is None else (first, last)

    def feeds(self, since: int, until: int) -> list[str]:
        query = "SELECT DISTINCT feed FROM waypost.archive_chunks WHERE dataset = %s AND hour > %s AND hour < %s"
        found = {feed for (feed,) in self.connection.execute(query, (self.dataset, since - HOUR, until))}
        return sorted(found | self.recording.keys())

    def stamps(self, feed: str, since: int, until: int) -> list[Stamp]:
        """A feed that was being recorded then begins with its last message from before, where a gap may start."""
        earliest = max(self.recording.get(feed, since), since - _LONGEST_GAP)
        values = {
            "dataset": self.dataset,
            "feed": feed,
            "since": since,
            "until": until,
            "earliest": min(earliest, since),
        }
        self._places, found = {}, []
        for blob, *fields, place in self.connection.execute(sql_file("archives/stamps"), values):
            found.append(Stamp(*fields))
            self._places[feed, found[-1].digest] = blob, place - 1
        before = [one for one in found if earliest <= one.at < since and one.is_usable]
        return [*before[-1:], *(one for one in found if one.at >= since)]

    def contents(self, feed: str, stamps: list[Stamp]) -> Iterator[bytes]:
        """Of some that `stamps` has just given."""
        places = [self._places[feed, one.digest] for one in stamps]
        last_use, opened = {blob: nth for nth, (blob, _) in enumerate(places)}, {}
        for nth, (blob, place) in enumerate(places):
            if blob not in opened:
                opened[blob] = self._unpacked(blob)
            yield (opened.pop(blob) if last_use[blob] == nth else opened[blob])[place]

    def _unpacked(self, blob: str) -> list[bytes]:
        content = zstd.decompress(self.registry.blobs.read(blob, f"a chunk of {self.dataset}"))
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            return [content[one.offset_data : one.offset_data + one.size] for one in tar]
