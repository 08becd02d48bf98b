from psycopg.types.json import Jsonb

from support.feeds import realtime
from waypost.lifecycle import retention
from waypost.store.blobs import SHARDS

CONFIG = """
housekeeping.blob_grace_days = 0
[assets.live]
versioning = "timestamp"
[assets.twin]
[assets.file]
[assets.rolling]
keep_days = 1
[pipelines.p]
kind = "realtime"
slots.alerts = "live"
"""


def prune(desk):
    config = desk.registry.config
    retention.prune_runs(desk.connection, config)
    retention.prune_versions(desk.connection, config, set())
    retention.prune_blobs(desk.connection, desk.registry.home, config)
    stored = {digest for shard in SHARDS for digest in desk.registry.blobs.written_at(shard)}
    assert stored == {digest for (digest,) in desk.query("SELECT digest FROM waypost.asset_versions")}
    return {version for (version,) in desk.query("SELECT id FROM waypost.asset_versions")}


def test_only_old_versions_that_nothing_needs_go_with_their_blobs(desk):
    desk.configure(CONFIG)
    live, runs = [], []
    for second in range(1, 6):
        live.append(desk.push("live", realtime(timestamp=second))["version"])
        runs += [desk.run("p")] if second < 4 else []
    twin = desk.push("twin", realtime(timestamp=1))["version"]
    files = [desk.push("file", body)["version"] for body in "AB"]
    rolling = [desk.push("rolling", body)["version"] for body in "CDE"]
    desk.connection.execute(
        "INSERT INTO waypost.generations (job, run_id, state, planned_revision, record)"
        " VALUES ('stops', '', 'published', 0, %s)",
        (Jsonb({"sources": {"osm": {"version": rolling[0]}}}),),
    )
    orphan = desk.registry.blobs.path("ab" * 32)
    orphan.parent.mkdir(exist_ok=True)
    orphan.write_bytes(b"left by a killed fetch")
    assert len(prune(desk)) == 5 + 3 + 1 + 2 + 3

    desk.connection.execute("UPDATE waypost.asset_versions SET created_at = created_at - interval '2 days'")
    desk.connection.execute("UPDATE waypost.pipeline_runs SET started_at = started_at - interval '2 days'")
    fresh = desk.push("live", realtime(timestamp=9))["version"]
    assert prune(desk) == {live[2], *runs[2].outputs.values(), live[4], fresh, twin, *files, rolling[0], rolling[2]}
    assert desk.latest("twin") == realtime(timestamp=1)
