"""What is no longer needed goes: generations with their tables and artifacts, then runs, versions and blobs."""

import time
from datetime import UTC, datetime, timedelta

from psycopg.types.json import Jsonb

from waypost import clock
from waypost.config import Config
from waypost.lifecycle import generations, tables, withdrawals
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.going_back import ways_back
from waypost.paths import Home, sql_file
from waypost.registry.catalog import PUSHED
from waypost.store.artifacts import Artifacts
from waypost.store.blobs import SHARDS, Blobs
from waypost.store.database import Connection, lock_until_commit, scalar
from waypost.store.ownership import open_store

_DAY = 86_400
_EVER = datetime(1970, 1, 1, tzinfo=UTC)
# A run makes artifacts before its plan or a checkpoint names them.
_UNCLAIMED_SECONDS = 6 * 3600
# Long enough for a nightly dump. A week of realtime would be 28 times what is kept on purpose.
_REALTIME_GRACE = 1.5 * _DAY
_BLOBS_AT_ONCE = 100


def retire(connection: Connection, home: Home, dataset: Dataset) -> list[int]:
    """Keep the head, its ways back, what can still be published and what a reader sees. Returns those dropped."""
    name = dataset.name
    with connection.transaction():
        served = generations.head(connection, name, lock=True).generation
        wanted = [
            served,
            generations.unfinished(connection, name),
            *ways_back(dataset, served, generations.kept(connection, name), withdrawals.current(connection)),
        ]
        values = {"job": name, "wanted": [generation.id for generation in wanted if generation]}
        dropped = [found for (found,) in connection.execute(sql_file("lifecycle/retire"), values)]
    if dataset.layout:
        tables.drop_unneeded(connection, dataset.layout)
        ((idle_seconds, needed),) = connection.execute(sql_file("lifecycle/claimed_artifacts"), values)
        needed += [found for one in generations.kept(connection, name) for found in dataset.artifacts(one)]
        # What is older than the last publication, and not named by it, only served to build it.
        Artifacts(home, name).prune(set(needed), min(idle_seconds, _UNCLAIMED_SECONDS))
        dataset.tidy(connection, bool(dropped))
    return dropped


def prunable(connection: Connection, config: Config, days: float) -> tuple[datetime, datetime]:
    """The time that is older than this. What an earlier release kept for good stays, unless its owner says so."""
    since = scalar(connection, "SELECT applied_at FROM waypost.migrations WHERE name = '0008_unattended'")
    return _EVER if config.housekeeping.prune_earlier_history else since, clock.now() - timedelta(
        days=min(days, 36_500)
    )


def prune_runs(connection: Connection, config: Config) -> int:
    keep = config.housekeeping
    limits = {"realtime_seconds": keep.realtime_hours * 3600, "run_seconds": keep.run_days * _DAY}
    since, until = prunable(connection, config, keep.run_days)
    connection.execute(sql_file("lifecycle/prune_generations"), {"since": since, "until": until})
    return int(scalar(connection, sql_file("lifecycle/prune_runs"), limits))


def prune_versions(connection: Connection, config: Config, source_keys: set[str]) -> int:
    """`source_keys` are the assets that backfills read."""
    realtime = config.housekeeping.realtime_hours * 3600
    # One that has left the configuration is realtime if its versions say so.
    known_realtime = "SELECT DISTINCT asset FROM waypost.asset_versions WHERE facts ? 'header_timestamp'"
    seconds = {key: realtime for (key,) in connection.execute(known_realtime)}
    by_default = []
    for key, asset in config.wiring.assets.items():
        is_by_time = asset.versioning == "timestamp" and asset.format is None and key not in source_keys
        if asset.keep_days:
            seconds[key] = asset.keep_days * _DAY
        elif asset.format == "realtime" or is_by_time:
            seconds[key] = realtime
        elif key in config.wiring.producers:
            seconds[key] = config.housekeeping.run_days * _DAY
        elif key not in seconds:
            seconds[key] = config.housekeeping.backfill_days * _DAY
            by_default.append(key)
    limits: dict[str, object] = {"assets": list(seconds), "seconds": [float(age) for age in seconds.values()]}
    limits |= {"by_default": by_default, "since": prunable(connection, config, 0)[0], "pushed": PUSHED}
    recorders = config.wiring.recorders.items()
    limits["recorders"] = Jsonb([{"dataset": name, "asset": key} for key, names in recorders for name in names])
    pruned = int(scalar(connection, sql_file("lifecycle/prune_versions"), limits))
    connection.execute(sql_file("lifecycle/prune_fetches"), limits)
    return pruned


def prune_blobs(connection: Connection, home: Home, config: Config) -> int:
    """Delete unnamed blobs after a grace period, so that a restored dump finds its own and later ones can be saved."""
    open_store(connection, home)
    blobs, grace, deleted = Blobs(home), config.housekeeping.blob_grace_days * _DAY, 0
    still_unnamed = (
        "DELETE FROM waypost.unnamed_blobs AS blob WHERE digest = ANY(%s)"
        " AND NOT EXISTS (SELECT FROM waypost.named_blobs WHERE digest = blob.digest) RETURNING digest"
    )
    for shard in SHARDS:
        if not (stored := blobs.written_at(shard)):
            continue
        ages = {"ages": [time.time() - moment for moment in stored.values()], "digests": list(stored)}
        limits = {"shard": shard, "grace": grace, "realtime_grace": min(grace, _REALTIME_GRACE)}
        due = [digest for (digest,) in connection.execute(sql_file("lifecycle/due_blobs"), ages | limits)]
        # Few at a time, since a writer to this shard waits meanwhile.
        for start in range(0, len(due), _BLOBS_AT_ONCE):
            with connection.transaction():
                lock_until_commit(connection, f"blobs:{shard}")
                for (digest,) in connection.execute(still_unnamed, (due[start : start + _BLOBS_AT_ONCE],)).fetchall():
                    blobs.delete(digest)
                    deleted += 1
    return deleted
