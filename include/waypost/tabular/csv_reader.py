"""The one CSV reader: a stream of bytes as Arrow batches of trimmed text."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import chain, pairwise
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from waypost.errors import BadInputError
from waypost.tabular.csv_header import find_header
from waypost.tabular.text import utf8_chunks

MAX_ROW_BYTES = 16 * 2**20
MAX_COLUMNS = 1000
# The last column of each batch: whatever a row holds beyond the header's columns.
SURPLUS = "#surplus"

csv.field_size_limit(2 * MAX_ROW_BYTES)


class CsvReader:
    """Arrow parses the regular stretches of a file. Python's csv module, which reads them alike, takes the rest."""

    def __init__(self, stream: IO[bytes], label: str, expected: Collection[str]) -> None:
        # Fixed-width exports pad with NUL, which Postgres cannot store.
        chunks = (chunk.replace(b"\0", b"") for chunk in utf8_chunks(stream, label))
        start = next(chunks, b"")
        self.label = label
        self.header = find_header(start, label, expected)
        self._chunks = chain([start[self.header.end :]], chunks)
        self.text_bytes = self.header.end
        self._width = len(self.header.names)
        if self._width > MAX_COLUMNS:
            raise BadInputError(f"{label} has {self._width:,} columns. The limit is {MAX_COLUMNS:,}.")

    def batches(self, positions: Sequence[int] | None = None, whole_last_row: bool = False) -> Iterator[list[pa.Array]]:
        """These columns and the surplus, null where empty. A row that is empty in all of them is left out."""
        wanted = range(self._width) if positions is None else positions
        rest = b""
        for chunk, following in pairwise(chain(self._chunks, [None])):
            text = rest + (chunk or b"")
            self.text_bytes += len(text) - len(rest)
            end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
            block, rest = text[:end], text[end:]
            if following is None and rest:
                if whole_last_row and rest.strip() and rest.count(self.header.separator.encode()) < self._width - 1:
                    raise BadInputError(f"{self.label} is cut off: it ends in the middle of a row.")
                block, rest = text + b"\n", b""
            if block and not block.isspace():
                columns = self._parse_regular(block, wanted)
                if columns is None:
                    columns, open_row = self._parse_irregular(block, wanted)
                    rest = open_row + rest
                yield _without_empty_rows(columns)
            if len(rest) > MAX_ROW_BYTES or (rest and following is None):
                raise BadInputError(
                    f"{self.label} has a quote that is never closed, or a row over {MAX_ROW_BYTES:,} bytes,"
                    f" at {rest[:60].decode(errors='ignore')!r}."
                )

    def _parse_regular(self, block: bytes, wanted: Sequence[int]) -> list[pa.Array] | None:
        """None unless all rows are equally long, every quote starts its cell, and the last is closed."""
        separator = self.header.separator
        if b" " in block and b' "' in block and re.search(rb'(?:^|[\r\n%s]) +"' % separator.encode(), block):
            return None
        first_line = re.match(rb"[\r\n]*([^\r\n]*)", block)
        width = len(next(csv.reader([first_line[1].decode() if first_line else ""], delimiter=separator)))
        if width > self._width + 1:
            return None
        names = [str(position) for position in range(width)]
        read = [names[position] for position in sorted({*wanted, width - 1}) if position < width]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(read, pa.string()),
                    include_columns=read,
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if not table.num_rows or (table[read[-1]][-1].as_py() or "").endswith(("\n", "\r")):
            return None
        columns = [
            table[names[position]].combine_chunks() if position < width else pa.nulls(table.num_rows, pa.string())
            for position in (*wanted, self._width)
        ]
        may_be_padded = b" " in block or b"\t" in block or b'"' in block or not block.isascii()
        return [_trimmed(column) for column in columns] if may_be_padded else columns

    def _parse_irregular(self, block: bytes, wanted: Sequence[int]) -> tuple[list[pa.Array], bytes]:
        """The whole rows, and the bytes of a last one whose quote is still open."""
        separator, width = self.header.separator, self._width
        # The added line comes out as an empty row unless an open quote swallows it.
        lines = [*io.StringIO(block.decode(), newline=""), "\n"]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        open_row = "".join(lines[ends[-2] : -1]) if rows.pop() else ""
        cells = [[row[position] if position < len(row) else "" for row in rows] for position in wanted]
        surplus = [",".join(map(str.strip, row[width:])).rstrip(",") if len(row) > width else "" for row in rows]
        return [_trimmed(pa.array(column, pa.string())) for column in (*cells, surplus)], open_row.encode()


def _trimmed(column: pa.Array) -> pa.Array:
    if column.null_count == len(column):
        return column
    trimmed = pc.utf8_trim_whitespace(column)
    lengths = pc.binary_length(trimmed)
    if pc.min(lengths).as_py():
        return trimmed
    return pc.if_else(lengths.cast(pa.bool_()), trimmed, pa.nulls(len(column), pa.string()))


def _without_empty_rows(columns: list[pa.Array]) -> list[pa.Array]:
    if any(column.null_count == 0 for column in columns):
        return columns
    filled = reduce(pc.or_, (column.is_valid() for column in columns))
    return [column.filter(filled) for column in columns]
