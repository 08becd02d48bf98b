"""Debounce windows. Each is the arrivals that no run of its pipeline has covered yet."""

from collections.abc import Collection
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from waypost.config import Config
from waypost.config.wiring import Listener
from waypost.paths import sql_file
from waypost.store.database import Connection, rows_as

CHANNEL = "waypost_arrivals"
TIMER = "@timer"
CONFIGURATION = "@configuration"
RESUME = "@resume"
ROLLBACK = "@rollback"
REJECTION = "@rejection"
DECISIONS = "@decisions"


@dataclass(frozen=True)
class Window:
    pipeline: str
    last_arrival: int
    open_seconds: float
    # Null when only a timer has fired, which has no burst to wait out.
    quiet_seconds: float | None
    # Someone's decision has left the dataset behind its inputs, until a run comes.
    is_owed: bool

    def closes_in(self, listener: Listener) -> float:
        if self.quiet_seconds is None:
            return 0
        return min(listener.debounce_ms / 1000 - self.quiet_seconds, listener.max_wait_ms / 1000 - self.open_seconds)


def arrive(connection: Connection, pipelines: Collection[str], cause: str) -> None:
    if pipelines:
        query = (
            "INSERT INTO waypost.arrivals (cause, pipeline) SELECT %s, unnest(%s::text[]) RETURNING pg_notify(%s, '')"
        )
        connection.execute(query, (cause, sorted(pipelines), CHANNEL))


def fan_out(connection: Connection, config: Config, key: str, is_first: bool) -> None:
    """Tell an asset's listeners, in the transaction of its new version."""
    hearing = config.wiring.hearing.get(key, ())
    # A required slot's first version is what the pipeline has been waiting for, even if the slot does not trigger.
    arrive(connection, {one.window for one, bound in hearing if bound.trigger or (is_first and bound.required)}, key)


def open_windows(connection: Connection, pipeline: str | None = None) -> dict[str, Window]:
    values = {"pipeline": pipeline, "timer": TIMER, "owed": [RESUME, ROLLBACK, REJECTION]}
    found = rows_as(Window, connection, sql_file("registry/windows"), values)
    return {window.pipeline: window for window in found}


def closed_window(connection: Connection, config: Config, pipeline: str) -> Window | None:
    window = open_windows(connection, pipeline).get(pipeline)
    return window if window and window.closes_in(config.listeners[pipeline]) <= 0 else None


def cover(connection: Connection, arrivals: Collection[int]) -> None:
    connection.execute("DELETE FROM waypost.arrivals WHERE id = ANY(%s)", (list(arrivals),))


def cover_all(connection: Connection, pipeline: str, up_to: int | None = None) -> None:
    connection.execute(
        "DELETE FROM waypost.arrivals WHERE pipeline = %s AND coalesce(id <= %s, true)", (pipeline, up_to)
    )


def run_again_at(connection: Connection, pipeline: str, timestamp: float | None) -> None:
    """Open the window at this time, even if nothing arrives until then."""
    query = (
        "INSERT INTO waypost.alarms VALUES (%s, to_timestamp(%s)) ON CONFLICT (pipeline) DO UPDATE SET at = excluded.at"
    )
    connection.execute(query, (pipeline, timestamp))


def fire_timers(connection: Connection, config: Config) -> None:
    if names := list(config.wiring.listeners):
        connection.execute(sql_file("registry/ring_alarms"), (TIMER, names))
    timers = {name: one.every_seconds for name, one in config.wiring.listeners.items() if one.every_seconds}
    if timers:
        due = connection.execute(sql_file("registry/due_timers"), (list(timers), list(timers.values())))
        arrive(connection, [name for (name,) in due], TIMER)


def adopt(connection: Connection, config: Config) -> None:
    """A listener that is new, or whose settings changed, runs on what its inputs hold without waiting for more."""
    listeners = [(one.window, one.dataset, one.definition) for one in config.wiring.listeners.values()]
    with connection.transaction():
        due = connection.execute(sql_file("registry/adopt"), (Jsonb(listeners),))
        arrive(connection, [name for (name,) in due], CONFIGURATION)
