"""The one GTFS reader: finds a feed's files in its zip, and reads its tables."""

import codecs
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from blake3 import blake3

from waypost.errors import BadInputError
from waypost.formats.gtfs import spec
from waypost.formats.gtfs.writer import Member
from waypost.formats.tabular.archive import Archive, data_members, member_path, open_archive
from waypost.formats.tabular.csv_header import find_header
from waypost.formats.tabular.csv_reader import SURPLUS, CsvReader
from waypost.formats.tabular.geojson import features_of, parse_geojson
from waypost.formats.tabular.text import PLAINLY, Reading, utf8_chunks

MAX_LOCATIONS_BYTES = 256 * 2**20
SPEC_FILES = frozenset({*(f"{name}.txt" for name in spec.TABLES), spec.LOCATIONS})
# Ends the name of a column that repeats an earlier name or has none, and is followed by a count.
REPEAT_MARK = "#"
# Starts the name of a file that lies beside the feed's folder.
OUTSIDE = "../"


@dataclass(frozen=True)
class CsvFile:
    reader: CsvReader
    # Unique, and ending with the surplus.
    columns: list[str]

    def batches(self) -> Iterator[list[pa.Array]]:
        # A spreadsheet that separates by something else does so because it writes decimal commas.
        commas = spec.DECIMALS if self.reader.header.separator != "," else frozenset()
        for batch in self.reader.batches():
            yield [
                pc.replace_substring(cells, ",", ".") if name in commas else cells
                for name, cells in zip(self.columns, batch, strict=True)
            ]


@dataclass(frozen=True)
class Feed:
    archive: Archive
    # By their path from the feed's root, with the spec's files spelt as the spec does.
    files: dict[str, zipfile.ZipInfo]
    reading: Reading

    def open(self, name: str) -> IO[bytes]:
        return self.archive.member(self.files[name])

    def members(self) -> dict[str, Member]:
        return {name: Member(member.file_size, partial(self.open, name)) for name, member in self.files.items()}

    @contextmanager
    def table(self, name: str) -> Iterator[CsvFile | None]:
        """The file with all its columns, or None if it is no table."""
        if not self.is_table(name):
            yield None
            return
        with self.open(name) as stream:
            reader = self._reader(name, stream)
            reader.header.require(reader.label, spec.CORE_COLUMNS.get(name.removesuffix(".txt"), ()))
            yield CsvFile(reader, [*_unique(reader.header.names), SURPLUS])

    def columns(
        self, name: str, names: Sequence[str], reduce: Callable[[pa.Table], pa.Table] = lambda rows: rows
    ) -> pa.Table:
        """Columns of one of the spec's files, null where it lacks them. `reduce` gets each batch, to save memory."""
        tables = [pa.schema((column, pa.string()) for column in names).empty_table()]
        if name in self.files and self.is_table(name):
            with self.open(name) as stream:
                reader = self._reader(name, stream)
                present = [column for column in names if column in reader.header.names]
                for batch in reader.batches([reader.header.names.index(column) for column in present]):
                    tables.append(pa.table(batch[:-1], present))
                    tables[-1] = reduce(pa.concat_tables([tables[0], tables[-1]], promote_options="default"))
        return pa.concat_tables(tables)

    def header(self, name: str) -> list[str]:
        if name not in self.files:
            return []
        with self.table(name) as table:
            return table.reader.header.names if table else []

    def distinct(self, name: str, column: str) -> pa.Array:
        found = self.columns(name, [column], lambda rows: pa.table([pc.unique(rows[0])], [column]))
        return pc.unique(found[0]).drop_null()

    def locations(self, parse_float: Callable[[str], object] = float) -> dict[str, Any]:
        label = f"GTFS {spec.LOCATIONS}"
        if self.files[spec.LOCATIONS].file_size > MAX_LOCATIONS_BYTES:
            raise BadInputError(f"{label} is larger than {MAX_LOCATIONS_BYTES:,} bytes.")
        with self.open(spec.LOCATIONS) as stream:
            document = parse_geojson(b"".join(utf8_chunks(stream, label, self.reading)).decode(), label, parse_float)
        return document | {"features": features_of(document, label)}

    def digest(self, name: str) -> str:
        hasher = blake3()
        with self.open(name) as stream:
            for chunk in iter(partial(stream.read, 1 << 20), b""):
                hasher.update(chunk)
        return hasher.hexdigest()

    def has_same_file(self, name: str, other: Feed) -> bool:
        ours, theirs = self.files.get(name), other.files.get(name)
        is_alike = ours and theirs and (ours.CRC, ours.file_size) == (theirs.CRC, theirs.file_size)
        return (
            bool(is_alike)
            and self.reading.encoding == other.reading.encoding
            and self.digest(name) == other.digest(name)
        )

    def is_blank(self, name: str) -> bool:
        with self.open(name) as stream:
            return not stream.read(4096).strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n,;") and not stream.read(1)

    def _reader(self, name: str, stream: IO[bytes]) -> CsvReader:
        known = spec.TABLES[name.removesuffix(".txt")].columns if name in SPEC_FILES else ()
        return CsvReader(stream, f"GTFS {name}", known, self.reading)

    def is_table(self, name: str) -> bool:
        if name in SPEC_FILES or not name.lower().endswith(".txt"):
            return name.endswith(".txt") and not self.is_blank(name)
        # A note or a licence has no header, so each of its lines counts, and so does their order.
        with self.open(name) as stream, suppress(BadInputError):
            start = stream.read(100_000).replace(b"\0", b"").removeprefix(codecs.BOM_UTF8)
            names = find_header(start, name, ()).names
            return len(names) > 1 and all(re.fullmatch(r"[A-Za-z_][\w.-]*", cell) for cell in names)
        return False


@contextmanager
def open_feed(path: Path, reading: Reading = PLAINLY) -> Iterator[Feed]:
    """Open the feed at the zip's root, in its one folder with GTFS files, or in the folder or inner zip named."""
    feed_path = reading.feed_path
    with open_archive(path, "The GTFS feed") as archive:
        members = data_members(archive)
        inner = next((member for member in members if str(member_path(member)) == feed_path), None)
        if inner is None:
            yield Feed(archive, _files(members, PurePosixPath(feed_path.strip("/")) if feed_path else None), reading)
            return
        # Copied out, because seeking in a compressed member inflates it from its start.
        with tempfile.NamedTemporaryFile() as copy:
            with archive.member(inner) as stream:
                shutil.copyfileobj(stream, copy)
            copy.flush()
            with open_feed(Path(copy.name), Reading(reading.encoding)) as feed:
                yield feed


def require_files(present: Collection[str], groups: Collection[tuple[str, ...]] = spec.CORE_FILES) -> None:
    """Require one file of each group."""
    if absent := spec.missing_files(present, groups):
        raise BadInputError(f"The GTFS feed lacks {', '.join(absent)}. Use a whole feed.")


def _files(members: list[zipfile.ZipInfo], chosen: PurePosixPath | None) -> dict[str, zipfile.ZipInfo]:
    paths = [member_path(member) for member in members]
    folders = {path.parent for path in paths if path.name.lower() in SPEC_FILES and chosen in (None, path.parent)}
    roots = sorted(folder for folder in folders if not folders & set(folder.parents))
    if len(roots) > 1:
        listed = ", ".join(map(str, roots[:5]))
        raise BadInputError(f"The zip holds more than one GTFS feed: {listed}. Name one as the asset's `feed_path`.")
    if not roots:
        inner = ", ".join([str(path) for path in paths if path.suffix.lower() == ".zip"][:5])
        hint = " Check the asset's `feed_path`." if chosen else " Is it the right file?"
        hint = f" Unpack it, or name the right inner zip as the asset's `feed_path`: {inner}." if inner else hint
        raise BadInputError(f"The zip holds no GTFS files{f' in {chosen}' if chosen else ''}.{hint}")
    files: dict[str, zipfile.ZipInfo] = {}
    for path, member in zip(paths, members, strict=True):
        if path.is_relative_to(roots[0]):
            name = str(path.relative_to(roots[0]))
            name = name.lower() if name.lower() in SPEC_FILES else name
        elif chosen:
            continue
        else:
            name = f"{OUTSIDE}{path.relative_to(path.anchor)}"
        if name in files:
            raise BadInputError(f"The GTFS feed has {name} more than once. Keep one.")
        files[name] = member
    return files


def _unique(names: list[str]) -> Iterator[str]:
    seen = Counter({"": 1})
    for name in names:
        seen[name.lower()] += 1
        count = seen[name.lower()]
        yield name if count == 1 and REPEAT_MARK not in name else f"{name}{REPEAT_MARK}{count}"
