"""The table that holds a type's features."""

from dataclasses import replace

from psycopg import sql

from waypost.overture.columns import BOOKKEEPING, stored_columns
from waypost.overture.plan import Form
from waypost.paths import sql_file
from waypost.store.database import Connection, lock_until_commit
from waypost.store.definitions import stamp_of, stamping
from waypost.store.digests import fingerprint
from waypost.store.layout import POINTER, Layout, Table, ensure_tables, exists

FEATURES = "features"
TABLE = Table(FEATURES, (), ("id",), spatial=("geometry",))


def layout_of(job: str) -> Layout:
    return Layout(job, (TABLE,), has_view_per_table=False)


def ensure_features(connection: Connection, layout: Layout, form: Form, is_first: bool) -> None:
    """Until something is published, other files may bring other columns."""
    columns = {
        # A row is served by the generations from valid_from up to, but not including, valid_to.
        **{column.name: f"{column.type} NOT NULL" for column in BOOKKEEPING[1:]},
        **{column.name: column.type for column in stored_columns(form.columns) if column.type != "text"},
        "valid_to": "integer",
        "id": 'text COLLATE "C" NOT NULL',
        "geometry": f"geometry({'Point' if form.has_points else 'Geometry'}, 4326) NOT NULL",
        **{column.name: column.type for column in stored_columns(form.columns) if column.type == "text"},
    }
    declared = replace(layout.table(FEATURES), columns={f'"{name}"': kind for name, kind in columns.items()})
    parent = layout.parent(FEATURES)
    with connection.transaction():
        lock_until_commit(connection, f"layout:{layout.job}")
        if is_first and exists(connection, parent) and stamp_of(connection, parent) != fingerprint(columns):
            connection.execute(sql.SQL("DROP TABLE {} CASCADE").format(parent))
        is_new = not exists(connection, parent)
        ensure_tables(connection, replace(layout, tables=(declared, *layout.tables[1:])))
        if is_new:
            connection.execute(stamping("TABLE", parent, fingerprint(columns)))
            connection.execute(sql.SQL(sql_file("overture/pointer")).format(layout.parent(POINTER)))
