"""How a job's published tables are laid out: partitioned parents in `<job>_store`, behind stable views in `<job>`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from psycopg import sql

from waypost.paths import sql_file
from waypost.store.database import Connection, advisory_lock, scalar

POINTER = "head"


@dataclass(frozen=True)
class Table:
    """Keys and indexes of a published table. Its columns are in `sql/<kind>/tables/<name>.sql`."""

    name: str
    unique: tuple[tuple[str, ...], ...]
    indexed: tuple[str | tuple[str, ...], ...] = ()
    spatial: tuple[str, ...] = ()
    full_text: tuple[str, ...] = ()
    # Columns of words with spaces between them.
    word_lists: tuple[str, ...] = ()
    # Pairs of longitude and latitude, to be read nearest first. The index is in Mercator, which keeps circles round.
    positions: tuple[tuple[str, str], ...] = ()
    # A generation may do without it.
    optional: bool = False
    # Column to the table whose first unique key it refers to.
    references: Mapping[str, str] = field(default_factory=dict)
    # Their types, if no file declares them.
    columns: Mapping[str, str] = field(default_factory=dict)
    # More columns of its view, each a subquery in which `{job}` is the job's name.
    computed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    job: str
    tables: tuple[Table, ...]
    # False for a job that joins its tables into views of its own.
    has_view_per_table: bool = True
    # The folder under `sql/`, if it is not named after the job.
    declared_in: str | None = None

    @property
    def store(self) -> str:
        return f"{self.job}_store"

    def table(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)

    def view(self, name: str) -> sql.Identifier:
        return sql.Identifier(self.job, name)

    def parent(self, name: str) -> sql.Identifier:
        return sql.Identifier(self.store, name)

    def child(self, name: str, generation: int) -> sql.Identifier:
        """The table under the parent that holds the rows which this generation loaded."""
        return sql.Identifier(self.store, f"{name}_g{generation}")

    @property
    def from_head(self) -> sql.Composed:
        """Ends a subquery for a column of the served generation's pointer."""
        return sql.SQL("FROM {} WHERE serving ORDER BY generation DESC LIMIT 1").format(self.parent(POINTER))

    def index_statements(self, name: str, generation: int) -> list[sql.Composed]:
        """The slowest first. Each may run again."""
        table = self.table(name)
        definitions = [
            *(("", "gin (string_to_array({}, ' '))", (column,)) for column in table.word_lists),
            *(("", "gin (to_tsvector('simple', {}))", (column,)) for column in table.full_text),
            *(("", "gist (point({1}, degrees(asinh(tand({2})))))", pair) for pair in table.positions),
            *(("", "gist ({})", (column,)) for column in table.spatial),
            *(("UNIQUE", "btree ({})", key) for key in table.unique),
            *(("", "btree ({})", (key,) if isinstance(key, str) else key) for key in table.indexed),
        ]
        return [
            sql.SQL("CREATE {} INDEX IF NOT EXISTS {} ON {} USING {}").format(
                sql.SQL(unique),
                sql.Identifier(f"{name}_g{generation}_index{nth}"),
                self.child(name, generation),
                sql.SQL(method).format(sql.SQL(", ").join(map(sql.Identifier, columns)), *map(sql.Identifier, columns)),
            )
            for nth, (unique, method, columns) in enumerate(definitions)
        ]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    generated: bool = False


def exists(connection: Connection, relation: sql.Identifier) -> bool:
    return scalar(connection, "SELECT to_regclass(%s)", (relation.as_string(),)) is not None


def has_rows(connection: Connection, relation: sql.Identifier) -> bool:
    return bool(scalar(connection, sql.SQL("SELECT EXISTS (SELECT FROM {})").format(relation)))


def columns_of(connection: Connection, parent: sql.Identifier) -> list[Column]:
    query = (
        "SELECT attname, format_type(atttypid, NULL), attgenerated <> '' FROM pg_attribute"
        " WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped AND attname <> 'generation'"
        " ORDER BY attnum"
    )
    return [Column(*row) for row in connection.execute(query, (parent.as_string(),))]


def ensure_tables(connection: Connection, layout: Layout) -> list[str]:
    """Create whichever parents and views are missing, and name them. An existing view is never replaced."""
    created = []
    with advisory_lock(connection, f"layout:{layout.job}"), connection.transaction():
        for schema in (layout.job, layout.store):
            if scalar(connection, "SELECT to_regnamespace(%s)", (schema,)) is None:
                connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(schema)))
        if not exists(connection, layout.parent(POINTER)):
            connection.execute(sql.SQL(sql_file("store/pointer")).format(pointer=layout.parent(POINTER)))
        for table in layout.tables:
            if not exists(connection, layout.parent(table.name)):
                connection.execute(sql.SQL(_declaration(layout, table)).format(parent=layout.parent(table.name)))
            if layout.has_view_per_table and not exists(connection, layout.view(table.name)):
                _create_view(connection, layout, table.name)
                created.append(table.name)
    return created


def served_rows(layout: Layout, name: str, columns: sql.Composable | None = None) -> sql.Composed:
    return sql.SQL(sql_file("store/served_rows")).format(
        columns=columns or sql.SQL("*"), parent=layout.parent(name), name=name, pointer=layout.parent(POINTER)
    )


def _declaration(layout: Layout, table: Table) -> str:
    if not table.columns:
        return sql_file(f"{layout.declared_in or layout.job}/tables/{table.name}")
    columns = "".join(f", {name} {kind}" for name, kind in table.columns.items())
    return f"CREATE TABLE {{parent}} (generation integer NOT NULL{columns}) PARTITION BY LIST (generation)"


def _create_view(connection: Connection, layout: Layout, name: str) -> None:
    columns: list[sql.Composable] = [sql.Identifier(one.name) for one in columns_of(connection, layout.parent(name))]
    for column, query in layout.table(name).computed.items():
        columns.append(sql.SQL(f"({query}) AS {column}").format(job=layout.job))
    rows = served_rows(layout, name, sql.SQL(", ").join(columns))
    connection.execute(sql.SQL("CREATE VIEW {} AS {}").format(layout.view(name), rows))
