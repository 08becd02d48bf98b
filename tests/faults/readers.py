"""Users who query across tables all the while, through their own views and with no more than their grants."""

import threading
from collections import Counter
from contextlib import contextmanager

import psycopg

_TABLES = {
    "stops": ("stops.atlas_stops", "stops.stops_matched", "stops.problems", "stops.stop_calls"),
    "places": ("places.current", "places.osm_links", "places.search_documents"),
}


def _digest(table):
    return f"(SELECT sum(hashtext(t::text)) FROM {table} AS t)"


def signature(connection, job):
    return connection.execute(f"SELECT {', '.join(map(_digest, _TABLES[job]))}", prepare=False).fetchone()


class Readers:
    def __init__(self, database):
        self.database, self.stop = database, threading.Event()
        self.allowed = {job: set() for job in _TABLES}
        self.reads, self.wrong = Counter(), []

    @contextmanager
    def reading(self):
        with self.database.connect() as connection:
            connection.execute("CREATE ROLE reader; CREATE SCHEMA mine")
            for job, tables in _TABLES.items():
                columns = ", ".join(f"{_digest(table)} AS digest{nth}" for nth, table in enumerate(tables))
                connection.execute(f"CREATE VIEW mine.{job} AS SELECT {columns}")
            connection.execute("GRANT USAGE ON SCHEMA mine, stops, places TO reader")
            connection.execute("GRANT SELECT ON ALL TABLES IN SCHEMA mine, stops, places TO reader")
        threads = [threading.Thread(target=self._read, args=[level]) for level in ("READ COMMITTED", "REPEATABLE READ")]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.stop.set()
            for thread in threads:
                thread.join()

    def _read(self, level):
        while not self.stop.wait(0.2):
            connection = None
            try:
                with self.database.connect() as connection:
                    connection.execute("SET ROLE reader")
                    while not self.stop.wait(0.3):
                        self._transaction(connection, level)
            except psycopg.Error as error:
                # A server that has crashed, or has no disk, may refuse. One that answers must be right.
                is_down = connection is None or connection.broken or error.sqlstate in (None, "53100", "57P02")
                if not is_down:
                    self.wrong.append((level, repr(error)))

    def _transaction(self, connection, level):
        with connection.transaction():
            connection.execute(f"SET TRANSACTION ISOLATION LEVEL {level}")
            for job, tables in _TABLES.items():
                found = [connection.execute(f"TABLE mine.{job}", prepare=True).fetchone()]
                self.stop.wait(0.3)
                if level == "REPEATABLE READ":
                    found.append(tuple(connection.execute(f"SELECT {_digest(one)}").fetchone()[0] for one in tables))
                else:
                    found.append(connection.execute(f"TABLE mine.{job}", prepare=True).fetchone())
                self.reads[level] += 2
                if set(found) - self.allowed[job] or (level == "REPEATABLE READ" and found[0] != found[1]):
                    self.wrong.append((level, job, found))
