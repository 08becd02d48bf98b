"""The tables of derived rows. Like the core, each is patched in place or loaded anew."""

import pyarrow as pa
from psycopg import sql

from waypost.places.building import Build
from waypost.places.tables import LAYOUT
from waypost.store import generations
from waypost.store.copy import copy_into
from waypost.store.database import Connection, scalar
from waypost.store.duck import Duck
from waypost.store.layout import Column, columns_of, exists
from waypost.store.staging import create_partition, stage_keys

_BOOKKEEPING = ("valid_from", "valid_to")
_BATCH_ROWS = 16_384


def is_whole(connection: Connection, generation_id: int, table: str) -> bool:
    """Whether a generation's table still has as many rows as it was published with."""
    query = "SELECT stored_in, row_count FROM waypost.generation_tables WHERE (generation, name) = (%s, %s)"
    holder, recorded = connection.execute(query, (generation_id, table)).fetchone() or (None, None)
    if holder is None or not exists(connection, LAYOUT.partition(table, holder)):
        return False
    return bool(count_rows(connection, LAYOUT.partition(table, holder), generation_id) == recorded)


def count_rows(connection: Connection, partition: sql.Identifier, generation_id: int) -> int:
    query = sql.SQL("SELECT count(*) FROM {0} WHERE valid_from <= {1} AND (valid_to IS NULL OR valid_to > {1})")
    return int(scalar(connection, query.format(partition, generation_id)))


def prepare(connection: Connection, build: Build, table: str, is_patched: bool) -> sql.Identifier:
    """Returns the partition to write to."""
    generation = build.generation
    if is_patched:
        generations.reuse(connection, generation, [table])
    else:
        connection.execute(sql.SQL("DROP TABLE IF EXISTS {}").format(LAYOUT.partition(table, generation.id)))
        create_partition(connection, LAYOUT, table, generation.id)
        generations.add_table(connection, generation.id, table, 0)
    return LAYOUT.partition(table, generations.stored_in(connection, generation.id)[table])


def insert(connection: Connection, build: Build, table: str, duck: Duck, query: str) -> int:
    holder = generations.stored_in(connection, build.generation.id)[table]
    columns = [column for column in columns_of(connection, LAYOUT.parent(table)) if column.name != "valid_to"]
    columns.append(Column("generation", "integer", False))
    rows = duck.arrow(f"SELECT {holder} AS generation, {build.generation.id} AS valid_from, * FROM ({query})")
    return copy_into(connection, LAYOUT.partition(table, holder), columns, rows.to_batches(_BATCH_ROWS))


def close(connection: Connection, build: Build, partition: sql.Identifier, ids: pa.Table) -> None:
    _list(connection, ids)
    connection.execute(
        sql.SQL(
            "UPDATE {0} AS stored SET valid_to = {1} FROM listed"
            " WHERE stored.id = listed.id AND valid_to IS NULL AND valid_from < {1}"
        ).format(partition, build.generation.id)
    )


def carry_over(connection: Connection, build: Build, table: str, ids: pa.Table) -> None:
    """Copy these places' rows from the predecessor's partition into the new one."""
    earlier = build.generation.predecessor or 0
    names = [column.name for column in columns_of(connection, LAYOUT.parent(table)) if column.name not in _BOOKKEEPING]
    _list(connection, ids)
    connection.execute(
        sql.SQL(
            "INSERT INTO {new} (valid_from, {columns}) SELECT {generation}, {columns} FROM {old} JOIN listed USING (id)"
            " WHERE int4range(valid_from, valid_to) @> {earlier}"
        ).format(
            new=build.partition(table),
            old=LAYOUT.partition(table, generations.stored_in(connection, earlier)[table]),
            columns=sql.SQL(", ").join(map(sql.Identifier, names)),
            generation=build.generation.id,
            earlier=earlier,
        )
    )


def _list(connection: Connection, ids: pa.Table) -> None:
    stage_keys(connection, "listed", [Column("id", "text", False)], ids.to_batches(_BATCH_ROWS))
