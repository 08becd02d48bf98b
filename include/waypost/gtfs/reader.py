"""The one GTFS reader: a feed's files as DuckDB views."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from waypost.errors import BadInputError
from waypost.store.duck import Duck
from waypost.tabular.archive import data_members, member_path, open_archive
from waypost.tabular.csv_table import Columns, csv_view


@dataclass(frozen=True)
class Feed:
    archive: zipfile.ZipFile
    members: dict[str, zipfile.ZipInfo]

    @contextmanager
    def table(self, duck: Duck, name: str, columns: Columns) -> Iterator[None]:
        """Within the block, `<name>.txt` is the view `<name>_txt`."""
        with (
            self.archive.open(self.members[name]) as stream,
            csv_view(duck, f"{name}_txt", stream, f"GTFS {name}.txt", columns),
        ):
            yield


@contextmanager
def open_feed(path: Path, needed: Sequence[str]) -> Iterator[Feed]:
    """Open a feed that has the `needed` files, at its root or in one folder."""
    with open_archive(path, "The GTFS feed") as archive:
        members = {}
        for name in needed:
            found = [member for member in data_members(archive) if member_path(member).name.lower() == f"{name}.txt"]
            if not found:
                raise BadInputError(f"The GTFS feed lacks {name}.txt.")
            if len(found) > 1:
                paths = ", ".join(member.filename for member in found[:5])
                raise BadInputError(f"The zip holds more than one GTFS feed: {paths}.")
            members[name] = found[0]
        yield Feed(archive, members)
