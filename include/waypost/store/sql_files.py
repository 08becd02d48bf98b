"""The statements under `sql/`."""

from functools import cache

from waypost.paths import DEPLOYMENT

SQL_ROOT = DEPLOYMENT / "sql"


@cache
def sql_file(name: str) -> str:
    return (SQL_ROOT / f"{name}.sql").read_text(encoding="utf-8")
