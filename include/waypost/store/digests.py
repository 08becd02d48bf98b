"""BLAKE3 hashes of files and of settings."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from blake3 import blake3

from waypost.errors import TooLargeError

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Payload:
    """Bytes on disk and their hash."""

    path: Path
    digest: str
    size: int

    @classmethod
    def of(cls, path: Path) -> Payload:
        return cls(path, digest_of(path), path.stat().st_size)


def fingerprint(*parts: object) -> str:
    return blake3(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk


def digest_of(path: Path) -> str:
    # Starting threads takes longer than hashing a small file.
    hasher = blake3(max_threads=blake3.AUTO if path.stat().st_size > 8 * CHUNK_BYTES else 1)
    for chunk in chunks_of(path):
        hasher.update(chunk)
    return hasher.hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and digest_of(path) == digest


def is_intact(path: Path, digest: str) -> bool:
    """Whether one of our own files has this digest. It is hashed again only once it has changed."""
    try:
        state = path.stat()
    except OSError:
        return False
    return _verify(path, digest, (state.st_ino, state.st_size, state.st_ctime_ns))


@lru_cache(maxsize=1024)
def _verify(path: Path, digest: str, _state: tuple[int, ...]) -> bool:
    return has_digest(path, digest)


def bounded(chunks: Iterable[bytes], declared: int, limit: int, label: str = "The file") -> Iterator[bytes]:
    """The chunks of an asset's file, which is refused as soon as it is known to be too large."""
    too_large = TooLargeError(f"{label} is larger than `max_bytes` ({limit:,}). Raise that for this asset.")
    if declared > limit:
        raise too_large
    received = 0
    for chunk in chunks:
        received += len(chunk)
        if received > limit:
            raise too_large
        yield chunk


def spool(chunks: Iterable[bytes], path: Path) -> Payload:
    hasher = blake3()
    with path.open("wb") as stream:
        for chunk in chunks:
            hasher.update(chunk)
            stream.write(chunk)
        return Payload(path, hasher.hexdigest(), stream.tell())
