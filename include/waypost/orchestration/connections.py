"""The database behind the Airflow connection `waypost_db`."""

from contextlib import closing
from typing import Any, cast

import psycopg

from waypost.store.database import Database

CONNECTION_ID = "waypost_db"


def waypost_database() -> Database:
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    with closing(cast(psycopg.Connection[Any], PostgresHook(CONNECTION_ID).get_conn())) as connection:
        return Database.behind(connection)
