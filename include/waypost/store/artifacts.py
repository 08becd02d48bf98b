"""A cache of intermediate tables, keyed by everything that they were computed from.

An artifact is a folder of Parquet files with a manifest of their hashes. Deleting one costs only the time to build it.
"""

import json
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

from waypost.paths import Home
from waypost.store.bucket import Bucket, bucket_of, mark_used, sweep_copies
from waypost.store.digests import digest_of, fingerprint, is_intact
from waypost.store.files import file_lock, scratch_folder
from waypost.store.rules import digest_of_rules

if TYPE_CHECKING:
    from waypost.store.duck import Duck

Facts = dict[str, Any]
# Threads share work by row group, and the default is larger than a table of all Swiss stops.
_ROW_GROUP_SIZE = 16_384


def artifact_name(kind: str, functions: Iterable[Callable[..., object]], *inputs: object) -> str:
    """The name of what these functions compute from these inputs."""
    named = [f"{function.__module__}:{function.__name__}" for function in functions]
    return f"{kind}-{fingerprint(digest_of_rules('waypost.store.duck:duck_session', *named), inputs)}"


@dataclass(frozen=True)
class Artifact:
    folder: Path
    # By table, of its file.
    digests: dict[str, str]
    facts: Facts

    @property
    def tables(self) -> list[str]:
        return list(self.digests)

    def file(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def attach(self, duck: Duck) -> None:
        for table in self.tables:
            duck.read_parquet(table, self.file(table))


@dataclass(frozen=True)
class Artifacts:
    home: Home
    job: str

    @property
    def root(self) -> Path:
        return self.home.artifacts / self.job

    def find(self, name: str) -> Artifact | None:
        """The artifact, unless it is missing or damaged."""
        found, bucket = _opened(self.root / name), bucket_of(self.home)
        if bucket is None:
            return found
        if found is None:
            return self._download(bucket, name)
        mark_used(found.folder)
        if not bucket.has(self._key(name)):
            self._upload(bucket, found)
        return found

    def ensure(self, name: str, tables: Sequence[str], build: Callable[[Duck], Facts]) -> Artifact:
        """Return the artifact, first building it if need be. `build` creates `tables` and returns facts to keep."""
        if found := self.find(name):
            found.folder.touch()
            return found
        # Finding and pruning should not wait for DuckDB to load.
        from waypost.store.duck import duck_session

        with duck_session(self.home) as duck:
            facts = json.loads(json.dumps(build(duck), default=str))
            draft = Artifact(duck.scratch / name, {}, facts)
            draft.folder.mkdir()
            for table in tables:
                duck.write_parquet(table, draft.file(table), _ROW_GROUP_SIZE)
                draft.digests[table] = digest_of(draft.file(table))
            manifest = {"seal": fingerprint(name, draft.digests, facts), "files": draft.digests, "facts": facts}
            (draft.folder / "manifest.json").write_text(json.dumps(manifest))
            if bucket := bucket_of(self.home):
                self._upload(bucket, draft)
            return self._install(draft)

    def prune(self, keep: Collection[str], older_than_seconds: float) -> None:
        def is_unneeded(name: str, written_at: float) -> bool:
            return name not in keep and time.time() - written_at > older_than_seconds

        if bucket := bucket_of(self.home):
            for name, written_at in bucket.written_at(f"artifacts/{self.job}").items():
                if is_unneeded(name, written_at):
                    bucket.delete(self._key(name))
        with file_lock(self.home.locks / "artifacts"):
            for folder in self.root.glob("*"):
                if is_unneeded(folder.name, folder.stat().st_mtime):
                    shutil.rmtree(folder, ignore_errors=True)

    def _install(self, draft: Artifact) -> Artifact:
        target = self.root / draft.folder.name
        with file_lock(self.home.locks / "artifacts"):
            sweep_copies(self.home)
            # An overlapping run may have built the same thing, and be reading it.
            if found := _opened(target):
                return found
            shutil.rmtree(target, ignore_errors=True)
            self.root.mkdir(exist_ok=True)
            draft.folder.rename(target)
        return Artifact(target, draft.digests, draft.facts)

    def _key(self, name: str) -> str:
        return f"artifacts/{self.job}/{name}"

    def _upload(self, bucket: Bucket, artifact: Artifact) -> None:
        """Upload it as one object, so that the files of two machines that built it at once cannot mix."""
        with scratch_folder(self.home) as scratch:
            with ZipFile(scratch / "archive", "w") as archive:
                for file in artifact.folder.iterdir():
                    archive.write(file, file.name)
            bucket.upload(self._key(artifact.folder.name), scratch / "archive")

    def _download(self, bucket: Bucket, name: str) -> Artifact | None:
        with scratch_folder(self.home) as scratch, suppress(BadZipFile):
            if bucket.download(self._key(name), scratch / "archive"):
                with ZipFile(scratch / "archive") as archive:
                    archive.extractall(scratch / name)
                if draft := _opened(scratch / name):
                    return self._install(draft)
        return None


def _opened(folder: Path) -> Artifact | None:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        seal, files, facts = manifest["seal"], manifest["files"], manifest["facts"]
    except OSError, ValueError, LookupError, TypeError:
        return None
    artifact = Artifact(folder, files, facts)
    if seal != fingerprint(folder.name, files, facts):
        return None
    return artifact if all(is_intact(artifact.file(table), files[table]) for table in files) else None
