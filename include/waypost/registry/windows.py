"""Debounce windows. Each is the arrivals that no run of its pipeline has covered yet."""

from collections.abc import Collection
from dataclasses import dataclass

from psycopg.rows import class_row

from waypost.config import Config, PipelineConfig
from waypost.config.wiring import dag_id
from waypost.paths import sql_file
from waypost.store.database import Connection
from waypost.store.digests import fingerprint

CHANNEL = "waypost_arrivals"
TIMER = "@timer"
CONFIGURATION = "@configuration"
RESUME = "@resume"
_DATASET = "dataset:"
# A dataset's debounce and longest wait.
_DATASET_MS = (2000, 20_000)


@dataclass(frozen=True)
class Window:
    pipeline: str
    last_arrival: int
    open_seconds: float
    # Null when only a timer has fired, which has no burst to wait out.
    quiet_seconds: float | None

    def closes_in(self, pipeline: PipelineConfig | None) -> float:
        if self.quiet_seconds is None:
            return 0
        debounce_ms, max_wait_ms = (pipeline.debounce_ms, pipeline.max_wait_ms) if pipeline else _DATASET_MS
        return min(debounce_ms / 1000 - self.quiet_seconds, max_wait_ms / 1000 - self.open_seconds)


def of_dataset(name: str) -> str:
    """The window of a dataset that follows its inputs. No pipeline can have this name."""
    return _DATASET + name


def dag_of(window: str) -> str:
    return window.removeprefix(_DATASET) if window.startswith(_DATASET) else dag_id(window)


def followers(config: Config) -> dict[str, list[str]]:
    """The inputs of each dataset's window."""
    return {of_dataset(name): [*roles.values()] for name, roles in config.wiring.followers.items()}


def arrive(connection: Connection, pipelines: Collection[str], cause: str) -> None:
    if pipelines:
        query = (
            "INSERT INTO waypost.arrivals (cause, pipeline) SELECT %s, unnest(%s::text[]) RETURNING pg_notify(%s, '')"
        )
        connection.execute(query, (cause, sorted(pipelines), CHANNEL))


def fan_out(connection: Connection, config: Config, key: str, is_first: bool) -> None:
    """In the transaction of a new version."""
    bindings = config.wiring.listeners.get(key, ())
    # A required slot's first version is what the pipeline has been waiting for, even if the slot does not trigger.
    arrive(connection, {bound.pipeline for bound in bindings if bound.trigger or (is_first and bound.required)}, key)
    arrive(connection, [name for name, keys in followers(config).items() if key in keys], key)


def open_windows(connection: Connection, pipeline: str | None = None) -> dict[str, Window]:
    with connection.cursor(row_factory=class_row(Window)) as cursor:
        cursor.execute(sql_file("registry/windows"), {"pipeline": pipeline, "timer": TIMER})
        return {window.pipeline: window for window in cursor}


def closed_window(connection: Connection, config: Config, pipeline: str) -> Window | None:
    window = open_windows(connection, pipeline).get(pipeline)
    return window if window and window.closes_in(config.pipelines.get(pipeline)) <= 0 else None


def cover(connection: Connection, arrivals: Collection[int]) -> None:
    connection.execute("DELETE FROM waypost.arrivals WHERE id = ANY(%s)", (list(arrivals),))


def cover_all(connection: Connection, pipeline: str, up_to: int | None = None) -> None:
    connection.execute(
        "DELETE FROM waypost.arrivals WHERE pipeline = %s AND coalesce(id <= %s, true)", (pipeline, up_to)
    )


def run_again_at(connection: Connection, pipeline: str, timestamp: float | None) -> None:
    """Even if nothing arrives until then."""
    query = (
        "INSERT INTO waypost.alarms VALUES (%s, to_timestamp(%s)) ON CONFLICT (pipeline) DO UPDATE SET at = excluded.at"
    )
    connection.execute(query, (pipeline, timestamp))


def fire_timers(connection: Connection, config: Config) -> None:
    if names := [*config.pipelines, *followers(config)]:
        connection.execute(sql_file("registry/ring_alarms"), (TIMER, names))
    timers = {name: pipeline.every_seconds for name, pipeline in config.pipelines.items() if pipeline.every_seconds}
    if timers:
        due = connection.execute(sql_file("registry/due_timers"), (list(timers), list(timers.values())))
        arrive(connection, [name for (name,) in due], TIMER)


def definition_of(config: Config, pipeline: str) -> str:
    """A hash of the settings that its output depends on."""
    timing = {"debounce_ms", "max_wait_ms", "every_seconds", "public", "step_seconds"}
    of_assets = {"encoding", "feed_path", "formerly", "partial", "expire_after_seconds"}
    assets = [config.asset(bound.asset).model_dump(include=of_assets) for bound in config.wiring.bindings[pipeline]]
    return fingerprint(config.pipelines[pipeline].model_dump(exclude=timing), config.wiring.vendors[pipeline], assets)


def adopt(connection: Connection, config: Config) -> None:
    """A pipeline that is new, or whose settings changed, runs on what its slots hold without waiting for more."""
    with connection.transaction():
        known: dict[str, str] = dict(connection.execute("SELECT name, definition FROM waypost.pipelines").fetchall())
        definitions = {name: definition_of(config, name) for name in config.pipelines}
        definitions |= {name: fingerprint(keys) for name, keys in followers(config).items()}
        for name, definition in definitions.items():
            if known.get(name) != definition:
                connection.execute(
                    "INSERT INTO waypost.pipelines VALUES (%s, %s)"
                    " ON CONFLICT (name) DO UPDATE SET definition = excluded.definition",
                    (name, definition),
                )
                has_run = (
                    "SELECT FROM waypost.pipeline_runs WHERE pipeline = %s"
                    " UNION ALL SELECT FROM waypost.generations WHERE job = %s LIMIT 1"
                )
                # A pipeline that `waypost run` ran before any host saw it is up to date.
                if name in known or connection.execute(has_run, (name, dag_of(name))).fetchone() is None:
                    arrive(connection, [name], CONFIGURATION)
