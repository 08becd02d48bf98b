"""Time passes for a deployment when all that it has stored grows older."""

import os
from contextlib import suppress

_MOMENTS = """
    SELECT table_name, string_agg(format('%%1$I = %%1$I - interval ''%%2$s days''', column_name, %s::int), ', ')
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = %s AND table_type = 'BASE TABLE' AND data_type IN ('timestamp with time zone', 'date')
    GROUP BY 1
"""


def age_tables(connection, schema, days, only=None):
    for table, changes in connection.execute(_MOMENTS, (days, schema)).fetchall():
        if only is None or table in only:
            connection.execute(f"UPDATE {schema}.{table} SET {changes}")


def a_day_passes(connection, home, days=1):
    age_tables(connection, "waypost", days)
    for folder in (home.blobs, home.artifacts, home.airflow / "logs"):
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):
                os.utime(path, (0, path.stat().st_mtime - days * 86_400))
