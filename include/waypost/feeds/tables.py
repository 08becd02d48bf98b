"""A feed's files as DuckDB tables of text, in a schema of their own."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from waypost.gtfs import ids, spec
from waypost.gtfs.reader import OUTSIDE, REPEAT_MARK, SPEC_FILES, Feed
from waypost.gtfs.writer import Member
from waypost.store.duck import Duck, literal, quoted
from waypost.tabular.csv_reader import SURPLUS


@dataclass
class FeedTables:
    duck: Duck
    schema: str
    # Files that are no tables, and those whose own bytes can stand for their table while that is unchanged.
    others: dict[str, Member] = field(default_factory=dict)
    originals: dict[str, Member] = field(default_factory=dict)
    file_names: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.duck.execute(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")

    def name(self, table: str) -> str:
        return f"{self.schema}.{quoted(table)}"

    def columns(self) -> dict[str, list[str]]:
        query = (
            "SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()"
            " WHERE schema_name = ? AND database_name = current_database() AND NOT internal GROUP BY 1 ORDER BY 1"
        )
        return dict(self.duck.execute(query, self.schema))

    def mentions(self) -> list[ids.Mention]:
        return list(ids.mentions(self.columns()))

    def defined(self, kind: str) -> str:
        """A query for the column `id`."""
        columns = self.columns()
        parts = [
            f"SELECT {quoted(column)} AS id FROM {self.name(table)}"
            for table, column in ids.DEFINED_IN[kind]
            if column in columns.get(table, ())
        ]
        every = " UNION ALL ".join(["SELECT NULL::VARCHAR AS id", *parts])
        return f"(SELECT DISTINCT id FROM ({every}) WHERE id IS NOT NULL)"

    def count(self, table: str) -> int:
        return int(self.duck.value(f"SELECT count(*) FROM {self.name(table)}"))

    def change(self, table: str, statement: str, *params: object) -> int:
        """Run an UPDATE, INSERT or DELETE, in which `{}` is the table, and return the number of rows."""
        count = int(self.duck.value(statement.replace("{}", self.name(table), 1), *params))
        if count:
            self.originals.pop(table, None)
        return count

    def add_column(self, table: str, column: str) -> None:
        self.duck.execute(f"ALTER TABLE {self.name(table)} ADD COLUMN IF NOT EXISTS {quoted(column)} VARCHAR")

    def load(self, feed: Feed) -> list[str]:
        """Returns warnings."""
        warnings = []
        # The spec's files first, so that no extension takes their table's name.
        for name in sorted(feed.files, key=lambda name: (name not in SPEC_FILES, name)):
            member = Member(feed.files[name].file_size, partial(feed.open, name))
            table = name[:-4]
            if name.startswith(OUTSIDE) or (name in SPEC_FILES and feed.is_blank(name)):
                continue
            if name == spec.LOCATIONS:
                self._load_locations(feed.locations(), member)
            elif "/" in name or table.lower() in {ids.LOCATIONS_TABLE, *map(str.lower, self.file_names)}:
                self.others[name] = member
            else:
                warnings += self._load_table(feed, name, member)
        return warnings

    def members(self) -> Iterator[tuple[str, Member]]:
        yield from self.others.items()
        for number, (table, columns) in enumerate(self.columns().items()):
            name = spec.LOCATIONS if table == ids.LOCATIONS_TABLE else self.file_names.get(table, f"{table}.txt")
            path = self.duck.scratch / f"member-{number}"
            if table in self.originals:
                yield name, self.originals[table]
                continue
            if table == ids.LOCATIONS_TABLE:
                rows = self.duck.execute(f"SELECT location_id, feature FROM {self.name(table)}")
                features = [json.loads(feature) | ({"id": key} if key else {}) for key, feature in rows]
                path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
                yield name, Member.of(path)
            else:
                header = ",".join(_header_cell(column) for column in columns)
                options = f"FORMAT csv, HEADER false, PREFIX {literal(header + chr(10))}, SUFFIX {literal(chr(10))}"
                if self.count(table):
                    self.duck.execute(f"COPY {self.name(table)} TO {literal(path)} ({options})")
                else:
                    path.write_text(f"{header}\n", encoding="utf-8")
                yield name, Member.of(path)

    def _load_table(self, feed: Feed, name: str, member: Member) -> list[str]:
        stem = name[:-4]
        with feed.table(name) as table:
            if table is None:
                self.others[name] = member
                return []
            with self.duck.streamed("csv_rows", table.columns, table.batches()):
                self.duck.execute(f"CREATE TABLE {self.name(stem)} AS FROM csv_rows")
        self.file_names[stem] = name
        long_rows = self.duck.value(f"SELECT count({quoted(SURPLUS)}) FROM {self.name(stem)}")
        self.duck.execute(f"ALTER TABLE {self.name(stem)} DROP COLUMN {quoted(SURPLUS)}")
        header = table.reader.header
        is_utf8 = member.size - table.reader.text_bytes in (0, len("\ufeff".encode()))
        if header.is_plain and is_utf8:
            self.originals[stem] = member
        warnings = [f"{name}: {long_rows:,} rows have more values than the header has columns."] * bool(long_rows)
        return warnings + [
            f"{name}: the line {line[:80]!r} above the header is left out." for line in header.passed_over
        ]

    def _load_locations(self, document: dict[str, Any], member: Member) -> None:
        features = document["features"]
        keys = [None if feature.get("id") is None else str(feature["id"]) for feature in features]
        batch = [pa.array(keys, pa.string()), pa.array(map(json.dumps, features), pa.string())]
        with self.duck.streamed("features", ["location_id", "feature"], iter([batch])):
            self.duck.execute(f"CREATE TABLE {self.name(ids.LOCATIONS_TABLE)} AS FROM features")
        self.originals[ids.LOCATIONS_TABLE] = member


def _header_cell(column: str) -> str:
    name = column.rpartition(REPEAT_MARK)[0] if REPEAT_MARK in column else column
    return quoted(name) if set(name) & set(',"\n') else name
