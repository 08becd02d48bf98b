"""Bytes into text."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from waypost.errors import BadInputError, TooLargeError

# For what is parsed whole: the configuration, a catalog or an outline.
MAX_DOCUMENT_BYTES = 64 * 2**20
_CHUNK_BYTES = 1 << 20
_LONGEST_WORD_BYTES = 256
# What editors and spreadsheets in Western Europe write. Against every code page, short files get guessed wrong.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def utf8_chunks(stream: IO[bytes], label: str) -> Iterator[bytes]:
    """The stream as UTF-8 without a byte order mark."""
    # ASCII says nothing about the encoding, and needs no decoding.
    while (chunk := stream.read(_CHUNK_BYTES)).isascii() and b"\0" not in chunk:
        if not chunk:
            return
        yield chunk
    # Read on to the end of a character: an ASCII byte in UTF-8, an even length in UTF-16.
    for _ in range(_LONGEST_WORD_BYTES):
        if chunk[-1:].isascii() and len(chunk) % 2 == 0:
            break
        chunk += stream.read(1)
    # Imported here, because most feeds are ASCII and `waypost fingerprint` should start quickly.
    import charset_normalizer

    # Below this threshold, one control character makes a short file too messy to be text.
    guess = charset_normalizer.from_bytes(chunk, cp_isolation=_ENCODINGS, threshold=10, enable_fallback=False)
    encoding = next((name for name in _ENCODINGS if any(name in match.could_be_from_charset for match in guess)), None)
    if encoding is None:
        raise BadInputError(f"{label} is not text in UTF-8, UTF-16 or Windows-1252.")
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        yield decoder.decode(chunk).removeprefix("\ufeff").encode()
        while chunk := stream.read(_CHUNK_BYTES):
            is_utf8_already = encoding != "utf_16" and chunk.isascii() and not decoder.getstate()[0]
            yield chunk if is_utf8_already else decoder.decode(chunk).encode()
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise BadInputError(f"{label} starts as {encoding} but does not continue so. Save it as UTF-8.") from None


def as_text(content: bytes, label: str) -> str:
    return b"".join(utf8_chunks(io.BytesIO(content), label)).decode()


def read_text(path: Path, label: str) -> str:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise TooLargeError(f"{label} is larger than {MAX_DOCUMENT_BYTES:,} bytes.")
    return as_text(path.read_bytes(), label)
