"""The published files of `data/`, on this machine and in the shared storage."""

from contextlib import suppress

from waypost.paths import Home
from waypost.store.bucket import bucket_of
from waypost.store.files import replace_file


def write_data_file(home: Home, name: str, content: bytes) -> None:
    replace_file(home, home.data / name, content)
    if bucket := bucket_of(home):
        bucket.upload(f"data/{name}", home.data / name)


def read_data_file(home: Home, name: str) -> bytes | None:
    if bucket := bucket_of(home):
        return bucket.read(f"data/{name}")
    with suppress(FileNotFoundError):
        return (home.data / name).read_bytes()
    return None
