"""What a release file's own schema says, whatever the order of its columns and fields."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from waypost.overture.tables import SOURCE_COLUMNS
from waypost.store.digests import fingerprint
from waypost.store.duck import quoted

# They belong in the folder names, and some files have them as columns too.
_STRAY = ("theme", "type")


def fields_of(schema: pa.Schema) -> list[pa.Field]:
    return sorted((field for field in schema if field.name not in _STRAY), key=lambda field: field.name)


def schema_fingerprint(schemas: Iterable[pa.Schema]) -> str:
    return fingerprint(
        sorted({leaf for schema in schemas for field in fields_of(schema) for leaf in _leaves(field.name, field.type)})
    )


def added_columns(schema: pa.Schema) -> dict[str, str]:
    """The columns that Waypost's tables do not name, with the Postgres type to show each as."""
    kinds = {
        "boolean": pa.types.is_boolean,
        "bigint": pa.types.is_signed_integer,
        "double precision": pa.types.is_floating,
        "json": pa.types.is_nested,
    }
    return {
        field.name: next((name for name, test in kinds.items() if test(field.type)), "text")
        for field in fields_of(schema)
        if field.name not in SOURCE_COLUMNS
    }


def in_name_order(kind: pa.DataType) -> str:
    """The DuckDB type with its struct fields sorted, so that equal values give equal JSON."""
    if pa.types.is_struct(kind):
        fields = sorted(kind, key=lambda field: field.name)
        return f"STRUCT({', '.join(f'{quoted(field.name)} {in_name_order(field.type)}' for field in fields)})"
    if pa.types.is_map(kind):
        return f"MAP({in_name_order(kind.key_type)}, {in_name_order(kind.item_type)})"
    if _is_list(kind):
        return f"{in_name_order(kind.value_type)}[]"
    kinds = {"BOOLEAN": pa.types.is_boolean, "BIGINT": pa.types.is_signed_integer, "DOUBLE": pa.types.is_floating}
    return next((name for name, test in kinds.items() if test(kind)), "VARCHAR")


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind)) and hasattr(kind, "value_type")


def _leaves(path: str, kind: pa.DataType) -> Iterator[str]:
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(f"{path}.{field.name}", field.type)
    elif pa.types.is_map(kind):
        yield from _leaves(f"{path}{{}}", kind.item_type)
    elif _is_list(kind):
        yield from _leaves(f"{path}[]", kind.value_type)
    else:
        yield f"{path} {str(getattr(kind, 'storage_type', kind)).removeprefix('large_').removesuffix('_view')}"
