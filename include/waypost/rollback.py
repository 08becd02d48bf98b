"""Move a job's head back, then make the statistics files follow."""

from collections.abc import Callable

from waypost.paths import Home
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.ownership import open_store


def roll_back(
    connection: Connection, home: Home, job: str, say: Callable[[str], object], only_from: int | None = None
) -> None:
    open_store(connection, home)
    # Each job is imported only when it is meant, since someone is waiting.
    if job == "places":
        from waypost.places import reporting as places_reporting
        from waypost.places import tables as places_tables

        restored = generations.rollback(connection, places_tables.LAYOUT, only_from)
        say(f"Rolled places back to {restored.record['release']}. The schedule will wait for a newer release.")
        places_reporting.export_statistics(connection, home)
    else:
        from waypost.stops import reporting, tables

        restored = generations.rollback(connection, tables.LAYOUT, only_from)
        say(f"Rolled stops back to generation {restored.id}. Pause stops_refresh to keep it past the next run.")
        reporting.export_statistics(connection, home, restored.id)
