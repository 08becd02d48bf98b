"""The object storage that several machines share, and the local copies that each keeps of it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from waypost.errors import RefusedError, UnreachableError
from waypost.paths import Home
from waypost.store.files import replace_file

# Longer than any task may run, so that none loses a copy that it is reading.
_UNUSED_SECONDS = 6 * 3600
_SWEEP_SECONDS = 600


@dataclass(frozen=True)
class Bucket:
    """An object appears whole or not at all."""

    store: S3Store

    def has(self, key: str) -> bool:
        with _explained(), suppress(FileNotFoundError):
            return bool(obstore.head(self.store, key))
        return False

    def upload(self, key: str, source: Path | bytes) -> None:
        with _explained():
            obstore.put(self.store, key, source)

    def download(self, key: str, target: Path) -> bool:
        """Download an object. Returns False if there is none."""
        with _explained(), suppress(FileNotFoundError):
            chunks = obstore.get(self.store, key).stream(2**20)
            with target.open("wb") as stream:
                stream.writelines(chunks)
            return True
        return False

    def read(self, key: str) -> bytes | None:
        with _explained(), suppress(FileNotFoundError):
            return obstore.get(self.store, key).bytes().to_bytes()
        return None

    def written_at(self, folder: str) -> dict[str, float]:
        """Each object's name in the folder, with its time."""
        with _explained():
            found = obstore.list(self.store, folder).collect()
        return {one["path"].rpartition("/")[2]: one["last_modified"].timestamp() for one in found}

    def delete(self, key: str) -> None:
        with _explained(), suppress(FileNotFoundError):
            obstore.delete(self.store, key)


def bucket_of(home: Home) -> Bucket | None:
    return _open(home.storage, os.environ.get("AWS_ENDPOINT_URL", ""), os.getpid()) if home.storage else None


def write_shared_file(home: Home, name: str, content: bytes) -> None:
    """A small file of the home, which with object storage every machine reads from there."""
    folder = name.partition("/")[0]
    if bucket := bucket_of(home):
        bucket.upload(name, content)
    # The folder `blobs` may be left from before the storage was set, and then has an owner of its own.
    if not bucket or folder != "blobs":
        (home.root / folder).mkdir(parents=True, exist_ok=True)
        replace_file(home, home.root / name, content)


def delete_shared_file(home: Home, name: str) -> None:
    if bucket := bucket_of(home):
        bucket.delete(name)
    (home.root / name).unlink(missing_ok=True)


def read_shared_file(home: Home, name: str) -> bytes | None:
    if bucket := bucket_of(home):
        return bucket.read(name)
    with suppress(FileNotFoundError):
        return (home.root / name).read_bytes()
    return None


def mark_used(copy: Path) -> None:
    """Mark a copy as used, but seldom, because a file that was touched is hashed again."""
    with suppress(FileNotFoundError):
        if time.time() - copy.stat().st_mtime > _UNUSED_SECONDS / 6:
            os.utime(copy)


def sweep_copies(home: Home) -> None:
    """Housekeeping runs on one machine, so each drops its own unused copies as it makes new ones."""
    # Without object storage, these folders hold the originals.
    if not home.storage:
        return
    stamp = home.locks / "swept"
    if stamp.exists() and time.time() - stamp.stat().st_mtime < _SWEEP_SECONDS:
        return
    stamp.touch()
    for copy in (*home.blobs.glob("*/*"), *home.artifacts.glob("*/*")):
        with suppress(FileNotFoundError):
            if time.time() - copy.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(copy) if copy.is_dir() else copy.unlink()


@lru_cache(maxsize=4)
def _open(url: str, endpoint: str, _process: int) -> Bucket:
    if not url.startswith("s3://"):
        raise RefusedError("WAYPOST_STORAGE must be written as s3://bucket/folder.")
    client: Any = {"allow_http": endpoint.startswith("http://"), "timeout": "1h", "read_timeout": "2m"}
    # Google's and Alibaba's storage lack the bulk request, which obstore would use even for one object.
    options: Any = {"client_options": client, "retry_config": {"max_retries": 4}, "disable_bulk_delete": True}
    return Bucket(S3Store.from_url(url.rstrip("/"), **options))


@contextmanager
def _explained() -> Iterator[None]:
    """obstore's own messages quote whole URLs and response bodies."""
    try:
        yield
    except BaseError, FileNotFoundError:
        raise UnreachableError(
            "The object storage in `WAYPOST_STORAGE` failed. Check the bucket, `AWS_ENDPOINT_URL` and the keys."
        ) from None
