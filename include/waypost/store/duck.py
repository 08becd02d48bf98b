"""A DuckDB session with bounded memory, where the bulk work happens."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from waypost.errors import BadInputError
from waypost.paths import Home, sql_file
from waypost.store.files import scratch_folder

MEMORY_LIMIT = "900MB"
# Each thread needs its own buffers out of the memory limit.
MAX_THREADS = 4
_REJECTION = "waypost rejects: "
# A connection refuses a second call at once, even one for a cursor.
_opening = threading.Lock()


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Text as an SQL literal, for view definitions, which cannot take bound values."""
    return "'" + str(text).replace("'", "''") + "'"


@dataclass(frozen=True)
class Duck:
    connection: duckdb.DuckDBPyConnection
    scratch: Path

    def execute(self, query: str, *params: object) -> list[tuple[Any, ...]]:
        """Run statements to their end. The SQL macro `reject(message)` surfaces as bad input."""
        try:
            return self.connection.execute(query, params or None).fetchall()
        except duckdb.Error as error:
            if _REJECTION not in str(error):
                raise
            raise BadInputError(str(error).split(_REJECTION, 1)[1].splitlines()[0]) from None

    def set(self, **variables: object) -> None:
        """Values that SQL reads with `getvariable`."""
        for name, value in variables.items():
            self.execute(f"SET VARIABLE {quoted(name)} = ?", value)

    def run(self, script: str, **variables: object) -> None:
        """Run a file under `sql/`."""
        self.set(**variables)
        self.execute(sql_file(script))

    @contextmanager
    def beside(self) -> Iterator[Duck]:
        """The same database, for another thread."""
        with _opening:
            cursor = self.connection.cursor()
        with cursor:
            yield Duck(cursor, self.scratch)

    def arrow(self, query: str) -> pa.Table:
        return self.connection.sql(query).to_arrow_table()

    def rows(self, query: str, *params: object) -> list[dict[str, Any]]:
        rows = self.execute(query, *params)
        names = [column[0] for column in self.connection.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def value(self, query: str, *params: object) -> Any:
        rows = self.execute(query, *params)
        return rows[0][0] if rows else None

    def count(self, table: str) -> int:
        return int(self.value(f"SELECT count(*) FROM {quoted(table)}"))

    @contextmanager
    def streamed(self, view: str, names: Sequence[str], batches: Iterator[list[pa.Array]]) -> Iterator[None]:
        """Within the block, one statement can read these batches of text as `view`."""
        schema = pa.schema((name, pa.string()) for name in names)
        failures = []

        def records() -> Iterator[pa.RecordBatch]:
            try:
                yield from (pa.record_batch(columns, schema) for columns in batches)
            except Exception as error:
                # DuckDB would pass on its text alone.
                failures.append(error)
                raise

        self.connection.register(view, pa.RecordBatchReader.from_batches(schema, records()))
        try:
            yield
        except duckdb.Error as error:
            raise failures[0] if failures else error from None
        finally:
            self.connection.unregister(view)

    def read_parquet(self, view: str, file: Path) -> None:
        self.execute(f"CREATE OR REPLACE VIEW {quoted(view)} AS FROM read_parquet({literal(file)})")

    def write_parquet(self, table: str, file: Path, row_group_size: int) -> None:
        self.execute(f"COPY {quoted(table)} TO {literal(file)} (ROW_GROUP_SIZE {row_group_size})")

    def create(self, table: str, content: pa.Table) -> None:
        self.connection.register("incoming", content)
        self.execute(f"CREATE OR REPLACE TABLE {quoted(table)} AS FROM incoming")
        self.connection.unregister("incoming")


@contextmanager
def duck_session(home: Home) -> Iterator[Duck]:
    pa.default_memory_pool().release_unused()
    with scratch_folder(home) as scratch, duck_in(scratch) as duck:
        yield duck


@contextmanager
def duck_in(scratch: Path, file: Path | str = ":memory:") -> Iterator[Duck]:
    settings: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "threads": min(os.cpu_count() or 1, MAX_THREADS),
        "temp_directory": str(scratch / "spill"),
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    with duckdb.connect(file, config=settings) as connection:
        duck = Duck(connection, scratch)
        duck.execute("SET enable_progress_bar = false")
        duck.execute(f"CREATE MACRO reject(message) AS error({literal(_REJECTION)} || message)")
        duck.run("store/macros")
        yield duck
