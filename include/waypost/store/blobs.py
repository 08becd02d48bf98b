"""Content-addressed storage: a file's name is the BLAKE3 hash of its bytes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from blake3 import blake3

from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.store.files import move_into_place

CHUNK_BYTES = 1 << 20
# Blobs are filed under the first two digits of their hash.
SHARDS = [f"{number:02x}" for number in range(256)]


@dataclass(frozen=True)
class Payload:
    """Bytes on disk and their hash."""

    path: Path
    digest: str
    size: int

    @classmethod
    def of(cls, path: Path) -> "Payload":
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
    """For our own files, which are asked for many times. One is hashed again only once it has changed."""
    try:
        state = path.stat()
    except OSError:
        return False
    return _verify(path, digest, (state.st_ino, state.st_size, state.st_ctime_ns))


@lru_cache(maxsize=1024)
def _verify(path: Path, digest: str, _state: tuple[int, ...]) -> bool:
    return has_digest(path, digest)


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
        return is_intact(self.path(digest), digest)

    def intact_path(self, digest: str, label: str) -> Path:
        if not self.is_intact(digest):
            raise RefusedError(f"The stored copy of {label} is missing or damaged. Fetch or push it again.")
        return self.path(digest)

    def read(self, digest: str, label: str) -> bytes:
        return self.intact_path(digest, label).read_bytes()

    def keep(self, payload: Payload) -> None:
        """Move a spooled file in, replacing a damaged copy if there is one."""
        target = self.path(payload.digest)
        target.parent.mkdir(exist_ok=True)
        move_into_place(payload.path, target)

    def digests(self, shard: str) -> list[str]:
        return [path.name for path in (self.home.blobs / shard).glob(f"{shard}*")]

    def delete(self, digest: str) -> None:
        self.path(digest).unlink(missing_ok=True)
