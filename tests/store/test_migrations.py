from concurrent.futures import ThreadPoolExecutor

import pytest

from waypost.errors import RefusedError
from waypost.store.migrations import migrate


def test_migrations_run_once_however_many_commands_start_together(postgres):
    database = postgres.ensure_database("unmigrated")

    def applied(_):
        with database.connect() as connection:
            return migrate(connection)

    with ThreadPoolExecutor(3) as pool:
        names = [name for names in pool.map(applied, range(3)) for name in names]
    assert "0001_foundation" in names
    assert len(names) == len(set(names))


def test_a_database_from_a_newer_release_is_refused(connection):
    connection.execute("INSERT INTO waypost.migrations (name) VALUES ('9999_future')")
    with pytest.raises(RefusedError, match="newer Waypost"):
        migrate(connection)


def test_a_role_that_cannot_create_postgis_is_told_so(postgres):
    with postgres.ensure_database("unprivileged").connect() as connection:
        connection.execute("SET ROLE pg_monitor")
        with pytest.raises(RefusedError, match="needs the PostGIS extension"):
            migrate(connection)
