"""The one CSV reader: finds the header and separator, and presents the wanted columns as trimmed text."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import duckdb

from waypost.errors import BadInputError
from waypost.store.duck import Duck, literal, quoted
from waypost.tabular.text import utf8_chunks

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_MAX_HEADER_BYTES = 100_000
# DuckDB's parallel scanner cannot pad short rows when a value holds a line break. Small files do not need it.
_PARALLEL_FROM_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]
    optional: Sequence[str] = ()
    # Outside a zip nothing vouches for a file's length, but a download cut at a random byte ends inside a row.
    whole_last_row: bool = False


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    end: int


@contextmanager
def csv_view(duck: Duck, view: str, stream: IO[bytes], label: str, columns: Columns) -> Iterator[None]:
    """Within the block, `view` has the wanted columns, null where empty or absent, and no empty rows.

    Its column `has_surplus` tells whether a row has a value beyond the header's last column.
    """
    # Fixed-width exports pad with NUL, which Postgres cannot store.
    chunks = (chunk.replace(b"\0", b"") for chunk in utf8_chunks(stream, label))
    start = next(chunks, b"")
    header = _find_header(start, label, columns)
    body = duck.scratch / f"{view}.csv"
    try:
        with body.open("wb") as target:
            target.write(start[header.end :])
            target.writelines(chunks)
        if columns.whole_last_row:
            _require_whole_last_row(body, header, label)
        duck.execute(f"CREATE VIEW {quoted(view)} AS {_select(body, header, columns)}")
        yield
        duck.execute(f"DROP VIEW {quoted(view)}")
    except duckdb.InvalidInputException as error:
        raise BadInputError(f"{label} is not readable as CSV: {' '.join(str(error).splitlines()[:3])[:300]}") from None
    finally:
        body.unlink(missing_ok=True)


def _folded(name: str) -> str:
    """`Stop ID`, `STOP_ID` and `stopId` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def _find_header(start: bytes, label: str, columns: Columns) -> _Header:
    if not start.strip():
        raise BadInputError(f"{label} is empty.")
    lines = islice(re.finditer(rb"([^\r\n]+)(?:\r\n|\r|\n)?", start[:_MAX_HEADER_BYTES]), _HEADER_WITHIN_LINES)
    candidates = [
        _Header([_folded(cell) for cell in cells], separator, line.end())
        for line in lines
        for separator in _SEPARATORS
        for cells in csv.reader([line[1].decode(errors="ignore")], delimiter=separator, skipinitialspace=True)
    ]

    def missing(header: _Header) -> list[str]:
        return [name for name in columns.required if _folded(name) not in header.names]

    best = min(candidates, key=lambda header: len(missing(header)), default=_Header([], ",", 0))
    if absent := missing(best):
        raise BadInputError(f"{label} lacks the column{'s' * (len(absent) > 1)} {', '.join(absent)}.")
    for name in (*columns.required, *columns.optional):
        if best.names.count(_folded(name)) > 1:
            raise BadInputError(f"{label} has the column {name} more than once.")
    return best


def _require_whole_last_row(body: Path, header: _Header, label: str) -> None:
    with body.open("rb") as stream:
        stream.seek(max(0, body.stat().st_size - _MAX_HEADER_BYTES))
        last_line = re.split(rb"[\r\n]", stream.read())[-1]
    if last_line.strip() and last_line.count(header.separator.encode()) < len(header.names) - 1:
        raise BadInputError(f"{label} is cut off: it ends in the middle of a row.")


def _select(body: Path, header: _Header, columns: Columns) -> str:
    def cell(position: int) -> str:
        return f"cell_text(c{position})"

    def column(name: str) -> str:
        return cell(header.names.index(_folded(name))) if _folded(name) in header.names else "NULL::VARCHAR"

    width = len(header.names)
    wanted = ", ".join(f"{column(name)} AS {quoted(name)}" for name in (*columns.required, *columns.optional))
    types = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width + 1))
    filled = " OR ".join(f"{quoted(name)} IS NOT NULL" for name in columns.required)
    return f"""
        FROM (
            SELECT {wanted}, {cell(width)} IS NOT NULL AS has_surplus
            FROM read_csv(
                {literal(body)}, columns = {{{types}}}, delim = {literal(header.separator)}, quote = '"', escape = '"',
                header = false, auto_detect = false, null_padding = true, strict_mode = false,
                parallel = {body.stat().st_size >= _PARALLEL_FROM_BYTES}
            )
        )
        WHERE {filled}
    """
