WITH own AS (
    SELECT id FROM waypost.generations WHERE job = %(name)s
), head AS (DELETE FROM waypost.heads WHERE job = %(name)s
), tables AS (DELETE FROM waypost.generation_tables WHERE generation IN (TABLE own)
), checkpoints AS (DELETE FROM waypost.checkpoints WHERE generation IN (TABLE own)
), statistics AS (DELETE FROM waypost.statistics WHERE job = %(name)s
), events AS (DELETE FROM waypost.events WHERE dataset = %(name)s
), decisions AS (DELETE FROM waypost.decisions WHERE dataset = %(name)s
), live AS (DELETE FROM waypost.live_feeds WHERE dataset = %(name)s
), recorded AS (DELETE FROM waypost.recorded_versions WHERE dataset = %(name)s
), chunks AS (DELETE FROM waypost.archive_chunks WHERE dataset = %(name)s
), refusals AS (DELETE FROM waypost.archive_refusals WHERE dataset = %(name)s
), days AS (DELETE FROM waypost.archive_days WHERE dataset = %(name)s
), lease AS (DELETE FROM waypost.leases WHERE name = %(name)s
), runs AS (DELETE FROM waypost.runs WHERE dag_id = %(dag_id)s
), definition AS (DELETE FROM waypost.pipelines WHERE name = %(window)s
), arrivals AS (DELETE FROM waypost.arrivals WHERE pipeline = %(window)s
), alarm AS (DELETE FROM waypost.alarms WHERE pipeline = %(window)s
), ledger AS (DELETE FROM waypost.id_ledgers WHERE pipeline = %(window)s
), realtime_ids AS (DELETE FROM waypost.realtime_ids WHERE pipeline = %(window)s
), realtime_runs AS (DELETE FROM waypost.realtime_runs WHERE pipeline = %(window)s
)
DELETE FROM waypost.generations WHERE job = %(name)s
