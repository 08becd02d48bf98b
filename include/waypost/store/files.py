"""Local files that survive a kill: locks, scratch folders and atomic replacement."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from waypost.paths import Home


@contextmanager
def file_lock(path: Path, shared: bool = False) -> Iterator[IO[str]]:
    """Wait for a lock that the system releases when its holder dies."""
    with path.open("a") as handle:
        fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield handle


def try_lock(handle: IO[str]) -> bool:
    """Take an exclusive lock if nobody else holds one. Closing the handle releases it."""
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    """A folder that goes when the block ends or, after a kill, when the next one is made."""
    with file_lock(home.locks / "work"):
        _remove_abandoned(home.work)
        folder = Path(tempfile.mkdtemp(dir=home.work))
        owner = (folder / ".owner").open("a")
        try_lock(owner)
    with owner:
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(work: Path) -> None:
    for folder in work.iterdir():
        with suppress(FileNotFoundError, NotADirectoryError), (folder / ".owner").open("a") as owner:
            if try_lock(owner):
                shutil.rmtree(folder, ignore_errors=True)


def move_into_place(source: Path, target: Path) -> None:
    """Rename durably: after a power cut the target is the old file or the whole new one."""
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def as_json(document: Any) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def replace_file(home: Home, target: Path, content: bytes, mode: int = 0o644) -> None:
    """Atomically. A file that already has this content is left alone."""
    if target.is_file() and target.read_bytes() == content:
        return
    with scratch_folder(home) as scratch:
        draft = scratch / target.name
        draft.write_bytes(content)
        draft.chmod(mode)
        move_into_place(draft, target)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
