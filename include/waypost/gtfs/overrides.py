"""CSV files that change fields of stops or routes."""

import re
from dataclasses import dataclass
from pathlib import Path

from waypost.errors import BadInputError
from waypost.gtfs import spec
from waypost.tabular.csv_reader import CsvReader

TABLE_OF_FORMAT = {"stop_names": "stops", "route_metadata": "routes"}
_ALIASES = {"stops": {"name": "stop_name", "new_name": "stop_name", "new_stop_name": "stop_name"}, "routes": {}}


@dataclass(frozen=True)
class Overrides:
    table: str
    # For each id, the fields to set. An empty cell sets nothing.
    rows: dict[str, dict[str, str]]
    ignored_columns: list[str]


def read_overrides(path: Path, table: str) -> Overrides:
    label, (key, *fields) = f"The overrides file for {table}", spec.TABLES[table].columns
    with path.open("rb") as stream:
        reader = CsvReader(stream, label, (key, *fields, *_ALIASES[table]))
        reader.header.require(label, [key], fields)
        names = reader.header.names
        aliases = [name for name in names if name in _ALIASES[table]]
        if aliases:
            # Beside stop_name, a column such as new_name may be the one that is meant.
            if len(aliases) > 1 or _ALIASES[table][aliases[0]] in names:
                raise BadInputError(f"{label} has several columns of names. Keep one, and call it stop_name.")
            names = [_ALIASES[table].get(name, name) for name in names]
        if not set(names) & set(fields):
            raise BadInputError(f"{label} has no column to apply. Name them as in {table}.txt: {', '.join(fields)}.")
        rows: dict[str, dict[str, str]] = {}
        for batch in reader.batches():
            for *cells, surplus in zip(*(column.to_pylist() for column in batch), strict=True):
                row = dict(zip(names, cells, strict=True))
                values = {name: _value(name, row[name], label) for name in fields if row.get(name)}
                if surplus:
                    raise BadInputError(f"{label} has more values than columns for {row[key]}. Quote the value.")
                if values and not row[key]:
                    raise BadInputError(f"{label} has a row without {key}: {', '.join(values.values())[:80]}.")
                if row[key]:
                    _add(rows.setdefault(row[key], {}), values, f"{label} gives {key} {row[key]}")
    return Overrides(table, rows, [name for name in names if name and name not in (key, *fields)])


def _add(known: dict[str, str], values: dict[str, str], subject: str) -> None:
    for name, value in values.items():
        if known.setdefault(name, value) != value:
            raise BadInputError(f"{subject} two values of {name}: {known[name]!r} and {value!r}.")


def _value(name: str, cell: str, label: str) -> str:
    if name in spec.COLOURS:
        # A spreadsheet takes 009900 for a number, and drops its zeros.
        colour = cell.zfill(6) if cell.isdecimal() else cell.removeprefix("#").upper()
        if not re.fullmatch("[0-9A-F]{6}", colour):
            raise BadInputError(f"{label} has {cell[:40]!r} as {name}, which is not six hexadecimal digits.")
        return colour
    if name in spec.NUMBERS:
        number = cell.replace(",", ".") if name in spec.DECIMALS else re.sub(r"[.,]00?$", "", cell)
        if not re.fullmatch(r"-?\d+(\.\d+)?" if name in spec.DECIMALS else r"\d+", number):
            raise BadInputError(f"{label} has {cell[:40]!r} as {name}, which is not a number of the right kind.")
        return number
    # GTFS forbids tabs and line breaks in values.
    return re.sub(r"\s*[\t\r\n]\s*", " ", cell)
