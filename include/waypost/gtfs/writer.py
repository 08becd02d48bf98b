"""Zips that are the same bytes whenever their files are."""

import shutil
import zipfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

# Twice as quick as zlib's default, for a zip that is about a tenth larger.
_LEVEL = 4


@dataclass(frozen=True)
class Member:
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    @classmethod
    def of(cls, path: Path) -> "Member":
        return cls(path.stat().st_size, lambda: path.open("rb"))


def write_zip(members: Mapping[str, Member], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=_LEVEL) as archive:
        for name, member in sorted(members.items()):
            # Opened by name, an entry is dated 1980-01-01.
            is_large = member.size * 1.05 > zipfile.ZIP64_LIMIT
            with member.open() as source, archive.open(name, "w", force_zip64=is_large) as target:
                shutil.copyfileobj(source, target, 1 << 20)
            archive.getinfo(name).external_attr = 0o100644 << 16
