"""Messages that were recorded elsewhere: a folder of files at any depth, or a tar or zip of one."""

import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from compression import gzip, zstd
from contextlib import contextmanager, suppress
from datetime import datetime
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from waypost.archives.messages import Stamp, label_of, stamp
from waypost.archives.recordings import LEAST_GAP_SECONDS
from waypost.errors import BadInputError, TooLargeError
from waypost.realtime.faults import Faults

MAX_MESSAGE_BYTES = 64 * 2**20
# What lies beside messages in people's folders.
_NO_MESSAGE = re.compile(
    r"(^|/)(\.[^./]|__MACOSX/)|\.(md|txt|csv|zip|log|toml|ya?ml|parquet)$|(Thumbs\.db|desktop\.ini)$", re.I
)
_POSIX_TIME = re.compile(r"(?<!\d)(1\d{9})(\d{3})?(?!\d)")
_ISO_TIME = re.compile(r"(\d{4}-?\d\d-?\d\d)[T_ ](\d\d)[:_-]?(\d\d)[:_-]?(\d\d)(?:\.\d+)?(Z|[+-]\d\d:?\d\d)")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, LZMAError, zstd.ZstdError, gzip.BadGzipFile)
_UNNAMED = "messages"


class Files:
    """A `Recording`. The messages are copied into one spare file, since a compressed tar is read only once."""

    def __init__(self, spare: IO[bytes]) -> None:
        self._spare, self._places = spare, dict[int, tuple[int, int]]()
        self.by_feed: dict[str, list[Stamp]] = defaultdict(list)
        # Of the files that are left out.
        self.faults = Faults()

    def add(self, feed: str, name: str, content: bytes) -> None:
        if (found := stamp(content, _time_in(name))) is None:
            self.faults.add((stamp(content, 1) or Stamp(0, 0, 0, 0, None)).fault or "clock", [name])
            return
        if found.digest not in self._places:
            self._places[found.digest] = self._spare.tell(), len(content)
            self._spare.write(content)
        self.by_feed[feed].append(found)

    def settle(self) -> None:
        """Of equal messages in a feed, the one that came first stays."""
        for feed, stamps in self.by_feed.items():
            first: dict[int, Stamp] = {}
            for one in sorted(stamps, key=lambda one: one.received):
                waited = one.received - first.setdefault(one.digest, one).received
                if waited and (one.fault not in (None, "clock") or (one.news and waited > LEAST_GAP_SECONDS)):
                    self.faults.add("frozen" if one.news else str(one.fault), [label_of(feed, one)])
            self.by_feed[feed] = sorted(first.values(), key=lambda one: (one.at, one.received))

    def span(self) -> tuple[int, int] | None:
        times = [one.at for stamps in self.by_feed.values() for one in stamps if one.is_usable]
        return (min(times), max(times)) if times else None

    def feeds(self, since: int, until: int) -> list[str]:
        return sorted(self.by_feed)

    def stamps(self, feed: str, since: int, until: int) -> list[Stamp]:
        return [one for one in self.by_feed[feed] if since <= one.at < until]

    def contents(self, feed: str, stamps: list[Stamp]) -> Iterator[bytes]:
        for place, size in (self._places[one.digest] for one in stamps):
            self._spare.seek(place)
            yield self._spare.read(size)


@contextmanager
def read_files(path: Path, feed_of: Callable[[str], str] = str, scratch: Path | None = None) -> Iterator[Files]:
    """A file's feed is the folder that it is in, without the folders that are dates."""
    with TemporaryFile(dir=scratch) as spare:
        files = Files(spare)
        try:
            for name, stream in _members(path):
                if not _NO_MESSAGE.search(name):
                    files.add(feed_of(_folder_of(name)), name, _content(name, stream))
        except _DAMAGE:
            raise BadInputError(f"{path.name} is cut off or damaged. Get a whole copy.") from None
        files.settle()
        if files.span() is None:
            raise BadInputError(
                f"{path.name} holds no GTFS-Realtime message. Give a folder of .pb files, or a tar or zip of one."
            )
        yield files


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.is_dir():
        for file in sorted(one for one in path.rglob("*") if one.is_file()):
            with file.open("rb") as stream:
                yield file.relative_to(path).as_posix(), stream
    elif tarfile.is_tarfile(path):
        with tarfile.open(path, "r|*") as tar:
            yield from ((one.name, found) for one in tar if one.isfile() and (found := tar.extractfile(one)))
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from (
                (one.filename.replace("\\", "/"), archive.open(one)) for one in archive.infolist() if not one.is_dir()
            )
    else:
        with path.open("rb") as stream:
            yield path.name, stream


def _content(name: str, stream: IO[bytes]) -> bytes:
    content = stream.read(MAX_MESSAGE_BYTES + 1)
    if content.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            content = zlib.decompressobj(wbits=31).decompress(content, MAX_MESSAGE_BYTES + 1)
    if len(content) > MAX_MESSAGE_BYTES:
        raise TooLargeError(f"{name} has over {MAX_MESSAGE_BYTES:,} bytes, which no realtime message has.")
    return content


def _folder_of(name: str) -> str:
    """It names a folder again on export, so it is made of plain words. Files side by side may differ by a prefix."""
    path = PurePosixPath(name)
    prefix = re.match(r"[A-Za-z_-]*?(?=[_.-]*\d{4}|$)", path.name.partition(".")[0])
    parts = [*path.parent.parts, prefix[0] if prefix else ""]
    words = (
        re.sub(r"[^\w.-]", "_", part).strip(".") for part in parts if re.search(r"[^\W\d_T]", part) and "=" not in part
    )
    return "/".join(words)[:200] or _UNNAMED


def _time_in(name: str) -> int | None:
    """When it arrived, if its name says so beyond doubt."""
    if posix := _POSIX_TIME.search(PurePosixPath(name).name):
        return int(posix[1])
    if iso := _ISO_TIME.search(name):
        with suppress(ValueError):
            return int(datetime.fromisoformat("{}T{}:{}:{}{}".format(*iso.groups())).timestamp())
    return None
