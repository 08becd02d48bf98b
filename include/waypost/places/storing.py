"""The tables of derived rows. Like the core, each is patched in place or loaded anew."""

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

_BOOKKEEPING = ("valid_from", "valid_to")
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


def close(connection: Connection, derivation: Derivation, child: sql.Identifier, ids: pa.Table) -> None:
    _list(connection, ids)
    connection.execute(
        sql.SQL(
            "UPDATE {0} AS stored SET valid_to = {1} FROM listed"
            " WHERE stored.id = listed.id AND valid_to IS NULL AND valid_from < {1}"
        ).format(child, derivation.id)
    )


def carry_over(connection: Connection, derivation: Derivation, table: str, ids: pa.Table) -> None:
    """Copy these places' rows from the predecessor's child into the new one."""
    earlier = derivation.generation.predecessor or 0
    names = [column.name for column in columns_of(connection, LAYOUT.parent(table)) if column.name not in _BOOKKEEPING]
    _list(connection, ids)
    connection.execute(
        sql.SQL(
            "INSERT INTO {new} (valid_from, {columns}) SELECT {generation}, {columns} FROM {old} JOIN listed USING (id)"
            " WHERE int4range(valid_from, valid_to) @> {earlier}"
        ).format(
            new=derivation.child(table),
            old=LAYOUT.child(table, tables.stored_in(connection, earlier)[table]),
            columns=sql.SQL(", ").join(map(sql.Identifier, names)),
            generation=derivation.id,
            earlier=earlier,
        )
    )


def _list(connection: Connection, ids: pa.Table) -> None:
    stage_keys(connection, "listed", [Column("id", "text")], ids.to_batches(_BATCH_ROWS))
