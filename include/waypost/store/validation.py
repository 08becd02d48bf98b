"""Referential integrity, checked in bulk before loading. Foreign keys between partitions would cost far more."""

from waypost.errors import RefusedError
from waypost.store.duck import Duck, quoted
from waypost.store.layout import Layout


def check_references(duck: Duck, layout: Layout) -> None:
    """Every table of the layout must be visible in the session."""
    for table in layout.tables:
        for column, target in table.references.items():
            (key,) = layout.table(target).unique[0]
            dangling = duck.value(
                f"SELECT child.{quoted(column)} FROM {quoted(table.name)} AS child"
                f" ANTI JOIN {quoted(target)} AS parent ON parent.{quoted(key)} = child.{quoted(column)}"
                f" WHERE child.{quoted(column)} IS NOT NULL LIMIT 1"
            )
            if dangling is not None:
                raise RefusedError(f"{table.name}.{column} refers to {dangling!r}, which {target} lacks.")
