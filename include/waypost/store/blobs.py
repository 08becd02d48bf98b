"""Content-addressed storage: a file's name is the BLAKE3 hash of its bytes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from blake3 import blake3

from waypost.paths import Home
from waypost.store.files import move_into_place

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Payload:
    """Bytes on disk and their hash."""

    path: Path
    digest: str
    size: int


def fingerprint(*parts: object) -> str:
    return blake3(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk


def digest_of(path: Path) -> str:
    hasher = blake3(max_threads=blake3.AUTO)
    for chunk in chunks_of(path):
        hasher.update(chunk)
    return hasher.hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and digest_of(path) == digest


def spool(chunks: Iterable[bytes], path: Path) -> Payload:
    hasher = blake3()
    with path.open("wb") as stream:
        for chunk in chunks:
            hasher.update(chunk)
            stream.write(chunk)
        return Payload(path, hasher.hexdigest(), stream.tell())


@dataclass(frozen=True)
class Blobs:
    home: Home

    def path(self, digest: str) -> Path:
        return self.home.blobs / digest[:2] / digest

    def is_intact(self, digest: str) -> bool:
        return has_digest(self.path(digest), digest)

    def keep(self, payload: Payload) -> None:
        """Move a spooled file in, replacing a damaged copy if there is one."""
        target = self.path(payload.digest)
        target.parent.mkdir(exist_ok=True)
        move_into_place(payload.path, target)
