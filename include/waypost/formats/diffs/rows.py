"""One file's rows that were added, removed or changed, by the file's key."""

import json
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa

from waypost.formats.diffs.pairing import Pairing
from waypost.formats.gtfs import spec
from waypost.formats.gtfs.encoded import Column, Encoded, Hashes, Rows, mixed
from waypost.formats.gtfs.fingerprint import same_number, whole_file
from waypost.formats.gtfs.reader import Feed

EXAMPLES = 20
_CELL_CHARACTERS = 200


@dataclass(frozen=True)
class File:
    table: Encoded
    key: tuple[str, ...]
    known: tuple[str, ...]
    defaults: dict[str, str]

    def hashes(self, names: Any) -> Hashes:
        return self.table.summed(names, self.known, self.defaults)

    def hashes_at(self, name: str, rows: Rows) -> Hashes:
        return self.hashes([name])[rows]

    def cells(self, row: SupportsInt, names: Any) -> dict[str, str | None]:
        found = {name: self.table[name].text(int(row)) for name in names if name in self.table.columns}
        return {name: text[:_CELL_CHARACTERS] for name, text in found.items() if text is not None}


def as_table(feed: Feed, name: str) -> Encoded:
    """A file that is no table is one row, and the zones are a row each."""
    if name == spec.LOCATIONS:
        features = feed.locations(same_number)["features"]
        columns = {
            "id": [str(feature.get("id")) for feature in features],
            **{
                part: [json.dumps(feature.get(part), sort_keys=True) for feature in features]
                for part in ("properties", "geometry")
            },
        }
    else:
        columns = {"content": [whole_file(feed, name)]}
    rows = len(next(iter(columns.values())))
    return Encoded(rows, {key: Column(pa.array(texts, pa.string()), np.arange(rows)) for key, texts in columns.items()})


def compare_rows(old: File, new: File, pool: Executor) -> dict[str, Any] | None:
    """How two files' rows differ, or None if they say the same."""
    names = list(dict.fromkeys([*new.table.columns, *old.table.columns]))
    pairing = Pairing(old.table.rows, new.table.rows)
    wholes = list(pool.map(lambda file: mixed(file.hashes(names)), (old, new)))
    if old.table.rows == new.table.rows and wholes[0].sum() == wholes[1].sum():
        return None
    pairing.in_place(*wholes)
    pairing.by(*wholes)
    del wholes
    now, keys = pairing.new, list(pool.map(lambda file: mixed(file.hashes(new.key)), (old, new)))
    pairing.in_place(*keys)
    pairing.by(*keys)
    del keys
    now = now[pairing.partners[now] >= 0]
    was, counts, changed = pairing.partners[now], {}, list[dict[str, Any]]()
    changed += [{"key": new.cells(row, new.key), "cells": {}} for row in now[:EXAMPLES]]
    for name in (name for name in names if name not in new.key and len(now)):
        differs = np.not_equal(*pool.map(File.hashes_at, (old, new), (name, name), (was, now)))
        counts[name] = int(differs.sum())
        for pair in np.flatnonzero(differs[:EXAMPLES]):
            sides = old.cells(was[pair], [name]), new.cells(now[pair], [name])
            changed[pair]["cells"][name] = [side.get(name) for side in sides]
    return {
        "added": len(pairing.new),
        "removed": len(pairing.old),
        "changed": len(now),
        "columns": {name: count for name, count in counts.items() if count},
        "examples": {
            "added": [new.cells(row, new.key or names) for row in pairing.new[:EXAMPLES]],
            "removed": [old.cells(row, old.key or names) for row in pairing.old[:EXAMPLES]],
            "changed": changed,
        },
    }
