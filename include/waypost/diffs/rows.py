"""One file's rows that were added, removed or changed, by the file's key."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from waypost.diffs.pairing import Pairing
from waypost.gtfs import spec
from waypost.gtfs.encoded import Column, Encoded, Hashes, mixed
from waypost.gtfs.fingerprint import same_number, whole_file
from waypost.gtfs.reader import Feed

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

    def cells(self, row: int, names: Any) -> dict[str, str | None]:
        found = {name: self.table[name].texts([row])[0].as_py() for name in names if name in self.table.columns}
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


def compare_rows(old: File, new: File) -> dict[str, Any] | None:
    """None if they say the same."""
    names = list(dict.fromkeys([*new.table.columns, *old.table.columns]))
    keys = [file.hashes(new.key) for file in (old, new)]
    wholes = [mixed(key + file.hashes({*names} - {*new.key})) for file, key in zip((old, new), keys, strict=True)]
    if old.table.rows == new.table.rows and wholes[0].sum() == wholes[1].sum():
        return None
    pairing = Pairing(old.table.rows, new.table.rows)
    pairing.by(*wholes)
    del wholes
    was, now = pairing.by(*map(mixed, keys))
    sides = old.table.take(was), new.table.take(now)
    differs = {
        name: np.not_equal(
            *(side.summed([name], file.known, file.defaults) for side, file in zip(sides, (old, new), strict=True))
        )
        for name in names
        if name not in new.key
    }
    changed = []
    for pair in _first(now):
        columns = [name for name, where in differs.items() if where[pair]]
        before, after = old.cells(was[pair], columns), new.cells(now[pair], columns)
        cells = {name: [before.get(name), after.get(name)] for name in columns}
        changed.append({"key": new.cells(now[pair], new.key), "cells": cells})
    return {
        "added": len(pairing.new),
        "removed": len(pairing.old),
        "changed": len(now),
        "columns": {name: int(where.sum()) for name, where in differs.items() if where.any()},
        "examples": {
            "added": [new.cells(row, new.key or names) for row in pairing.new[:EXAMPLES]],
            "removed": [old.cells(row, old.key or names) for row in pairing.old[:EXAMPLES]],
            "changed": changed,
        },
    }


def _first(rows: Any) -> Any:
    """The places of those that come first in the file."""
    some = np.argpartition(rows, EXAMPLES)[:EXAMPLES] if len(rows) > EXAMPLES else np.arange(len(rows))
    return some[np.argsort(rows[some])]
