"""Zips that are the same bytes whenever their files are."""

import shutil
import zipfile
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from zlib_ng import zlib_ng

# Five times as quick as zlib's default, for a zip that is about a tenth larger.
_LEVEL = 3
_PIECE_BYTES = 1 << 20
_THREADS = 4


@dataclass(frozen=True)
class Member:
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    @classmethod
    def of(cls, path: Path) -> Member:
        return cls(path.stat().st_size, lambda: path.open("rb"))


class _Deflater:
    """Deflates pieces side by side. Each ends on a whole byte, so they join into one stream."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self.pool, self.pending = pool, deque[Future[bytes]]()

    def compress(self, piece: bytes) -> bytes:
        self.pending.append(self.pool.submit(_deflated, piece, zlib_ng.Z_SYNC_FLUSH))
        return self.pending.popleft().result() if len(self.pending) > 2 * _THREADS else b""

    def flush(self) -> bytes:
        return b"".join(future.result() for future in self.pending) + _deflated(b"", zlib_ng.Z_FINISH)


def _deflated(piece: bytes, ending: int) -> bytes:
    compressor = zlib_ng.compressobj(_LEVEL, wbits=-15)
    return compressor.compress(piece) + compressor.flush(ending)


def write_zip(members: Mapping[str, Member], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, ThreadPoolExecutor(_THREADS) as pool:
        for name, member in sorted(members.items()):
            # Opened by name, an entry is dated 1980-01-01.
            is_large = member.size * 1.05 > zipfile.ZIP64_LIMIT
            with member.open() as source, archive.open(name, "w", force_zip64=is_large) as target:
                # zipfile has no public way to be given one. Should it stop using this, it only gets slower.
                vars(target)["_compressor"] = _Deflater(pool)
                shutil.copyfileobj(source, target, _PIECE_BYTES)
            archive.getinfo(name).external_attr = 0o100644 << 16
