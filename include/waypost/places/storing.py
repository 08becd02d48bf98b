"""The tables of derived rows. Like the places themselves, each is patched in place or loaded anew."""

import pyarrow as pa
from psycopg import sql

from waypost.lifecycle import tables
from waypost.places.contract import LAYOUT
from waypost.places.derivation import Derivation
from waypost.store.bulk import stage_keys
from waypost.store.copy import copy_into
from waypost.store.database import Connection, scalar
from waypost.store.duck import Duck
from waypost.store.layout import Column, columns_of, exists

_BATCH_ROWS = 16_384


def is_whole(connection: Connection, generation_id: int, table: str) -> bool:
    """Whether a generation's table still has as many rows as it was published with."""
    query = "SELECT stored_in, row_count FROM waypost.generation_tables WHERE (generation, name) = (%s, %s)"
    holder, recorded = connection.execute(query, (generation_id, table)).fetchone() or (None, None)
    if holder is None or not exists(connection, LAYOUT.child(table, holder)):
        return False
    return bool(count_rows(connection, LAYOUT.child(table, holder), generation_id) == recorded)


def count_rows(connection: Connection, child: sql.Identifier, generation_id: int) -> int:
    query = sql.SQL("SELECT count(*) FROM {0} WHERE valid_from <= {1} AND (valid_to IS NULL OR valid_to > {1})")
    return int(scalar(connection, query.format(child, generation_id)))


def prepare(connection: Connection, derivation: Derivation, table: str, is_patched: bool) -> sql.Identifier:
    """Returns the child to write to."""
    if not is_patched:
        return tables.create(connection, LAYOUT, table, derivation.id)
    tables.reuse(connection, derivation.generation, [table])
    return LAYOUT.child(table, tables.stored_in(connection, derivation.id)[table])


def insert(connection: Connection, derivation: Derivation, table: str, duck: Duck, query: str) -> int:
    holder = tables.stored_in(connection, derivation.id)[table]
    columns = [column for column in columns_of(connection, LAYOUT.parent(table)) if column.name != "valid_to"]
    columns.append(Column("generation", "integer"))
    rows = duck.arrow(f"SELECT {holder} AS generation, {derivation.id} AS valid_from, * FROM ({query})")
    return copy_into(connection, LAYOUT.child(table, holder), columns, rows.to_batches(_BATCH_ROWS))


def close(connection: Connection, derivation: Derivation, child: sql.Identifier, keys: pa.Table) -> None:
    """End the rows that agree with one of these in all its columns, which are texts or integers."""
    columns = [Column(field.name, "integer" if field.type == pa.int32() else "text") for field in keys.schema]
    stage_keys(connection, "listed", columns, keys.to_batches(_BATCH_ROWS))
    agree = (sql.SQL("stored.{0} = listed.{0}").format(sql.Identifier(column.name)) for column in columns)
    connection.execute(
        sql.SQL(
            "UPDATE {0} AS stored SET valid_to = {1} FROM listed WHERE {2} AND valid_to IS NULL AND valid_from < {1}"
        ).format(child, derivation.id, sql.SQL(" AND ").join(agree))
    )


def flush_index(connection: Connection, child: sql.Identifier) -> None:
    """A patch leaves its words in a list that every search would have to read through."""
    gin = (
        "SELECT indexrelid FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = %s::regclass AND relam = %s"
    )
    method = scalar(connection, "SELECT oid FROM pg_am WHERE amname = 'gin'")
    connection.execute(f"SELECT gin_clean_pending_list(indexrelid) FROM ({gin}) AS found", (child.as_string(), method))
