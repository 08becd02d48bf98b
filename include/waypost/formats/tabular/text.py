"""Bytes into text: as UTF-8, by a byte order mark, or in an encoding that someone has named. Nothing is guessed."""

import codecs
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from waypost.errors import BadInputError, TooLargeError
from waypost.formats.tabular.mistakes import is_binary, mistaken

# For what is parsed whole: the configuration, a catalog or an outline.
MAX_DOCUMENT_BYTES = 64 * 2**20
_CHUNK_BYTES = 1 << 20
_MARKS = {"\ufeff".encode(name): name for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")}


@dataclass(frozen=True)
class Reading:
    """How a version of an asset is read."""

    # For text that is neither UTF-8 nor marked.
    encoding: str | None = None
    feed_path: str | None = None


PLAINLY = Reading()


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ValueError(f"{name[:40]!r} is no known encoding. Name one such as cp1252 or iso8859-2") from None
    return {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(found := codecs.lookup(name).name, found)


def utf8_chunks(stream: IO[bytes], label: str, reading: Reading | None = PLAINLY) -> Iterator[bytes]:
    """The whole stream as UTF-8 without a byte order mark. `reading` is None for a file that is no asset."""
    stream.seek(0)
    start, named = stream.read(4), reading and reading.encoding
    mark = next((mark for mark in _MARKS if start.startswith(mark)), b"")
    name = _MARKS.get(mark) or (named if named and not _is_utf8(stream) else "utf-8")
    done = 0
    try:
        for chunk in _transcoded(stream, name, len(mark)):
            yield chunk
            done += 1
    except UnicodeError as error:
        sound = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        before = islice(_transcoded(stream, name, len(mark)), done)
        line = count_lines(before) + count_lines([sound.decode(name, "ignore").encode()]) + 1
        advice = ", or name its code page as the asset's `encoding`, such as cp1252" if reading and not mark else ""
        raise BadInputError(
            f"{label} is not text in {name.upper()} at line {line:,}. Save it as UTF-8{advice}."
        ) from None


def count_lines(chunks: Iterable[bytes]) -> int:
    return sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in chunks)


def as_text(content: bytes, label: str, reading: Reading | None = None) -> str:
    if is_binary(content):
        raise mistaken(label, "text", content)
    return b"".join(utf8_chunks(io.BytesIO(content), label, reading)).decode()


def read_text(path: Path, label: str, reading: Reading | None = None) -> str:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise TooLargeError(f"{label} is larger than {MAX_DOCUMENT_BYTES:,} bytes. Is it the right file?")
    return as_text(path.read_bytes(), label, reading)


def _transcoded(stream: IO[bytes], name: str, skip: int = 0) -> Iterator[bytes]:
    stream.seek(skip)
    decoder, is_first = codecs.getincrementaldecoder(name)(), True
    while chunk := stream.read(_CHUNK_BYTES):
        # Unmarked UTF-16 can pass for UTF-8.
        if is_first and name == "utf-8" and b"\0" in chunk[:2]:
            raise UnicodeError
        is_first, is_ready = False, name == "utf-8" and chunk.isascii() and not decoder.getstate()[0]
        yield chunk if is_ready else decoder.decode(chunk).encode()
    decoder.decode(b"", final=True)


def _is_utf8(stream: IO[bytes]) -> bool:
    try:
        for _ in _transcoded(stream, "utf-8"):
            pass
    except UnicodeError:
        return False
    return True
