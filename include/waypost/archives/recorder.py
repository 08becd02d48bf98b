"""Messages into the archive, from the registry's versions or from files, and out again."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from waypost import clock
from waypost.archives import chunks
from waypost.archives.chunks import HOUR, MOST_BYTES, Chunks, Message
from waypost.archives.files import read_files
from waypost.archives.messages import stamp
from waypost.errors import RefusedError
from waypost.paths import sql_file
from waypost.realtime.faults import Faults
from waypost.registry import alerts
from waypost.registry.context import Registry
from waypost.store.database import Connection, scalar
from waypost.words import counted

log = logging.getLogger(__name__)


def record(registry: Registry, connection: Connection, dataset: str, feeds: Sequence[str]) -> int:
    """Pack the versions that are new. Each chunk commits with the mark that lets housekeeping prune its versions."""
    values, added = {"dataset": dataset, "feeds": list(feeds)}, 0
    connection.execute(sql_file("archives/note_refusals"), values)
    for feed in feeds:
        while True:
            with connection.transaction():
                chunks.lock(connection, dataset)
                due = connection.execute(
                    sql_file("archives/due_versions"), values | {"feed": feed, "bytes": MOST_BYTES}
                ).fetchall()
                if not due:
                    break
                added += chunks.add(
                    registry, connection, dataset, feed, _read(registry, connection, dataset, feed, due)
                )
                connection.execute(sql_file("archives/note_recorded"), (dataset, feed, due[-1][0], due[0][2]))
    log.info("Recorded %s.", counted(added, "message"))
    return added


def import_files(
    registry: Registry, connection: Connection, dataset: str, feeds: Sequence[str], path: Path, feed: str | None
) -> tuple[int, int, Faults]:
    """How many were new, how many there are, and the files that were left out."""

    def feed_of(folder: str) -> str:
        for is_same in (lambda key: f"/{folder}".endswith(f"/{key}"), lambda key: Path(key).name == Path(folder).name):
            if len(named := list(filter(is_same, feeds))) == 1:
                return feed or named[0]
        return feed or folder

    with read_files(path, feed_of, registry.scratch) as files:
        added = 0
        for name, stamps in files.by_feed.items():
            for part in in_chunks(zip(stamps, files.contents(name, stamps), strict=True)):
                with connection.transaction():
                    chunks.lock(connection, dataset)
                    added += chunks.add(registry, connection, dataset, name, part, of_any_feed=True)
        return added, sum(map(len, files.by_feed.values())), files.faults


def messages_between(recording: Chunks, feed: str, since: int, until: int) -> Iterator[list[Message]]:
    """Some at a time, in order."""
    hours = recording.connection.execute(sql_file("archives/hours"), (recording.dataset, feed, since - HOUR, until))
    for (hour,) in hours.fetchall():
        stamps = recording.stamps(feed, max(hour, since), min(hour + HOUR, until))
        yield from in_chunks(zip(stamps, recording.contents(feed, stamps), strict=True))


def expire(connection: Connection, dataset: str, keep_days: int, spared: Sequence[date]) -> int:
    """Delete the messages of the days that ended longer ago, but none that a `spared` day still needs."""
    starts = (int(datetime.combine(day - timedelta(1), time.min, UTC).timestamp()) for day in spared)
    values = {"dataset": dataset, "before": min([int(clock.now().timestamp()) - keep_days * 86_400, *starts])}
    return int(scalar(connection, sql_file("archives/expire"), values))


def _read(
    registry: Registry, connection: Connection, dataset: str, feed: str, due: list[tuple[Any, ...]]
) -> Iterator[Message]:
    lost = []
    for number, digest, created_at in due:
        try:
            content = registry.blobs.read(digest, feed)
        except RefusedError:
            lost.append(number)
            continue
        if found := stamp(content, int(created_at.timestamp())):
            yield found, content
    if lost:
        text = f"{dataset} lacks {counted(len(lost), 'version')} of {feed}, from {lost[0]} on"
        alerts.add(connection, "gap", dataset, f"{text}, whose stored copies are damaged.")


def in_chunks(messages: Iterable[Message]) -> Iterator[list[Message]]:
    for _, group in groupby(messages, lambda one: one[0].at // HOUR):
        part, size = [], 0
        for message in group:
            part.append(message)
            if (size := size + len(message[1])) >= MOST_BYTES:
                yield part
                part, size = [], 0
        if part:
            yield part
