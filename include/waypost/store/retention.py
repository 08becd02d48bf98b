"""Drop the partitions that neither the head, its predecessor, a live plan nor an open reader needs."""

import logging

import psycopg
from psycopg import sql

from waypost.store import generations
from waypost.store.database import Connection, advisory_lock
from waypost.store.layout import POINTER, Layout
from waypost.store.sql_files import sql_file

log = logging.getLogger(__name__)

# Readers come first: whatever they hold longer than this is left for the next run.
_READER_WAIT = "2s"


def retire(connection: Connection, layout: Layout, keep: int = 2) -> list[generations.Generation]:
    """Keep this many published generations, counting the head. Drop the tables of the others, and return them."""
    with advisory_lock(connection, f"partitions:{layout.job}"):
        # Listed before deciding what to keep, so a table that another run stages meanwhile is not considered.
        partitions = connection.execute(sql_file("store/partitions"), (layout.store,)).fetchall()
        with connection.transaction():
            generations.head(connection, layout.job, lock=True)
            retired = connection.execute(
                sql_file("store/retire_generations"), {"job": layout.job, "keep": keep}
            ).fetchall()
        needed = set(connection.execute(sql_file("store/needed_partitions"), {"job": layout.job, "pointer": POINTER}))
        unneeded = [partition for partition in partitions if partition[:2] not in needed]
        connection.execute("SELECT set_config('lock_timeout', %s, false)", (_READER_WAIT,))
        try:
            # Pointers go first: once no reader can resolve to a generation, its tables are safe to drop.
            for name, generation, attached, detaching in sorted(unneeded, key=lambda row: row[0] != POINTER):
                _drop(connection, layout, name, generation, attached, detaching)
        except psycopg.errors.LockNotAvailable:
            log.info("An open transaction holds old %s tables. The next run drops them.", layout.job)
        finally:
            connection.execute("RESET lock_timeout")
    return [generations.get(connection, generation_id) for (generation_id,) in retired]


def _drop(connection: Connection, layout: Layout, name: str, generation: int, attached: bool, detaching: bool) -> None:
    partition = layout.partition(name, generation)
    if attached:
        how = sql.SQL("FINALIZE" if detaching else "CONCURRENTLY")
        connection.execute(sql.SQL("ALTER TABLE {} DETACH PARTITION {} {}").format(layout.parent(name), partition, how))
    connection.execute(sql.SQL("DROP TABLE {}").format(partition))
