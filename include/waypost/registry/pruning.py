"""Housekeeping: old runs, then the versions that nothing needs, then the blobs that no version names."""

import time

from waypost.config import Config
from waypost.paths import Home
from waypost.store.blobs import SHARDS, Blobs
from waypost.store.database import Connection, lock_until_commit, scalar
from waypost.store.ownership import open_store
from waypost.store.sql_files import sql_file

_DAY = 86_400
# Long enough for a nightly dump. A week of realtime would be 28 times what is kept on purpose.
_REALTIME_GRACE = 1.5 * _DAY
_STILL_UNNAMED = (
    "DELETE FROM waypost.unnamed_blobs AS blob WHERE digest = ANY(%s)"
    " AND NOT EXISTS (SELECT FROM waypost.asset_versions WHERE digest = blob.digest) RETURNING digest"
)


def prune_runs(connection: Connection, config: Config) -> int:
    keep = config.housekeeping
    limits = {"realtime_seconds": keep.realtime_hours * 3600, "run_seconds": keep.run_days * _DAY}
    for table, column in (("alerts", "at"), ("inspections", "created_at"), ("pauses", "until")):
        old = f"DELETE FROM waypost.{table} WHERE {column} < now() - make_interval(secs => %(run_seconds)s)"
        connection.execute(old, limits)
    return connection.execute(sql_file("registry/prune_runs"), limits).rowcount


def prune_versions(connection: Connection, config: Config) -> int:
    seconds = _kept_seconds(connection, config)
    limits = {"assets": list(seconds), "seconds": [float(age) for age in seconds.values()]}
    pruned = int(scalar(connection, sql_file("registry/prune_versions"), limits))
    connection.execute(sql_file("registry/prune_fetches"), limits)
    return pruned


def prune_blobs(connection: Connection, home: Home, config: Config) -> int:
    """Only after a grace period, so that a restored dump finds its blobs, and what came after it can be saved."""
    open_store(connection, home)
    blobs, grace, deleted = Blobs(home), config.housekeeping.blob_grace_days * _DAY, 0
    for shard in SHARDS:
        if not (stored := blobs.written_at(shard)):
            continue
        ages = {"ages": [time.time() - moment for moment in stored.values()], "digests": list(stored)}
        limits = {"shard": shard, "grace": grace, "realtime_grace": min(grace, _REALTIME_GRACE)}
        due = [digest for (digest,) in connection.execute(sql_file("registry/due_blobs"), ages | limits)]
        # Few at a time, since a writer to this shard waits meanwhile.
        for start in range(0, len(due), 100):
            with connection.transaction():
                lock_until_commit(connection, f"blobs:{shard}")
                for (digest,) in connection.execute(_STILL_UNNAMED, (due[start : start + 100],)).fetchall():
                    blobs.delete(digest)
                    deleted += 1
    return deleted


def _kept_seconds(connection: Connection, config: Config) -> dict[str, float]:
    """Other assets keep every version. One that has left the configuration is realtime if its versions say so."""
    realtime = config.housekeeping.realtime_hours * 3600
    known_realtime = "SELECT DISTINCT asset FROM waypost.asset_versions WHERE facts ? 'header_timestamp'"
    seconds = {key: realtime for (key,) in connection.execute(known_realtime)}
    job_inputs = set(config.stops.asset_keys.values())
    for key, asset in config.wiring.assets.items():
        is_by_time = asset.versioning == "timestamp" and asset.format is None and key not in job_inputs
        if asset.keep_days:
            seconds[key] = asset.keep_days * _DAY
        elif asset.format == "realtime" or is_by_time:
            seconds[key] = realtime
        elif key in config.wiring.producers:
            seconds[key] = config.housekeeping.run_days * _DAY
    return seconds
