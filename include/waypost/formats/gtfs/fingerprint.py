"""A hash of what a feed says, whatever way it is written down."""

import json
from collections import deque
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from blake3 import blake3
from xxhash import xxh3_128_digest

from waypost.errors import BadInputError
from waypost.formats.gtfs import spec
from waypost.formats.gtfs.canonical import NOTHING, tagged_cells
from waypost.formats.gtfs.reader import REPEAT_MARK, SPEC_FILES, CsvFile, Feed
from waypost.formats.tabular.csv_reader import SURPLUS

# Raise it with any change to the canonical form.
ALGORITHM = "v1"
_INHERITED = ("continuous_pickup", "continuous_drop_off")
_BATCHES_AHEAD = 4


@dataclass(frozen=True)
class Fingerprint:
    value: str
    # Those that say anything.
    files: list[str]
    warnings: list[str]
    # Why a table could not be parsed.
    faults: list[str]


@dataclass
class _Sum:
    """Rows in any order. A sum keeps a repeated row, which XOR would cancel."""

    rows: int = 0
    lanes: Any = field(default_factory=lambda: np.zeros(2, np.uint64))
    filled: set[str] = field(default_factory=set)

    def add(self, other: _Sum) -> None:
        self.rows += other.rows
        self.lanes += other.lanes
        self.filled |= other.filled


def fingerprint_feed(feed: Feed, spec_only: bool = False) -> Fingerprint:
    parts: dict[str, object] = {}
    sums: dict[str, _Sum] = {}
    warnings, faults = [], []
    # The pool canonicalises while this thread inflates and parses.
    with ThreadPoolExecutor(2) as pool:
        for name in sorted(feed.files.keys() & SPEC_FILES if spec_only else feed.files):
            try:
                with feed.table(name) as table:
                    if table is None:
                        parts[name] = None if feed.is_blank(name) else whole_file(feed, name)
                        continue
                    defaults = defaults_of(name, sums["routes.txt"].filled if "routes.txt" in sums else None)
                    total = sums[name] = _sum_table(pool, name, table, defaults, spec_only)
            except BadInputError as error:
                warnings.append(f"{error} Its bytes were hashed instead.")
                faults.append(str(error))
                parts[name] = f"raw:{feed.digest(name)}"
                continue
            if SURPLUS in total.filled:
                warnings.append(f"GTFS {name} has rows that are longer than its header.")
            # Merely having this column changes what the file's other empty cells mean.
            has_priorities = bool(total.rows) and name == "fare_leg_rules.txt" and "rule_priority" in table.columns
            if total.rows or table.reader.header.passed_over:
                parts[name] = [total.rows, total.lanes.tolist(), has_priorities, table.reader.header.passed_over]
    filled = {name: part for name, part in parts.items() if part}
    value = f"{ALGORITHM}{'-spec' if spec_only else ''}:{blake3(json.dumps(filled).encode()).hexdigest()}"
    return Fingerprint(value, list(filled), warnings, faults)


def defaults_of(name: str, filled_in_routes: Collection[str] | None) -> dict[str, str]:
    """An empty cell of a stop time takes its route's value, so it is the default only if no route says otherwise."""
    if name != "stop_times.txt":
        return spec.DEFAULTS
    overridden = {column for column in _INHERITED if filled_in_routes is None or column in filled_in_routes}
    return {column: value for column, value in spec.DEFAULTS.items() if column not in overridden}


def is_fingerprinted(column: str, known: Collection[str], spec_only: bool) -> bool:
    """A repeated spec column counts as one of the spec's, since a reader may take either."""
    return not spec_only or column == SURPLUS or column.split(REPEAT_MARK)[0] in known


def _sum_table(pool: ThreadPoolExecutor, name: str, table: CsvFile, defaults: dict[str, str], spec_only: bool) -> _Sum:
    known = spec.TABLES[name.removesuffix(".txt")].columns if name in SPEC_FILES else ()
    kept = [column for column in table.columns if is_fingerprinted(column, known, spec_only)]

    def sum_batch(batch: list[pa.Array]) -> _Sum:
        columns = dict(zip(table.columns, batch, strict=True))
        tagged = {
            column: tagged_cells(column, cells, column in known, defaults.get(column))
            for column in sorted(kept)
            if (cells := columns[column]).null_count < len(cells)
        }
        if not tagged:
            return _Sum()
        rows = pc.binary_join_element_wise(*tagged.values(), NOTHING, null_handling="replace")
        hashes = np.frombuffer(b"".join(map(xxh3_128_digest, rows.to_numpy(zero_copy_only=False))), "<u8")
        filled = {column for column, cells in tagged.items() if cells.null_count < len(cells)}
        return _Sum(len(rows), hashes.reshape(-1, 2).sum(axis=0, dtype=np.uint64), filled)

    total = _Sum()
    pending: deque[Future[_Sum]] = deque()
    for number, batch in enumerate(table.batches()):
        # Most files are one batch, which is done before a thread would have woken.
        if number == 0:
            total.add(sum_batch(batch))
        else:
            pending.append(pool.submit(sum_batch, batch))
        if len(pending) > _BATCHES_AHEAD:
            total.add(pending.popleft().result())
    for future in pending:
        total.add(future.result())
    return total


def whole_file(feed: Feed, name: str) -> str:
    if name != spec.LOCATIONS:
        return f"raw:{feed.digest(name)}"
    document = feed.locations(same_number)
    features = sorted(json.dumps(feature, sort_keys=True) for feature in document["features"])
    return blake3(json.dumps(document | {"features": features}, sort_keys=True).encode()).hexdigest()


def same_number(text: str) -> float | int:
    """1.0 is 1."""
    number = float(text)
    return int(number) if number.is_integer() else number
