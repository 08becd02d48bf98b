INSERT INTO waypost.live_feeds
VALUES (
    %(dataset)s, %(feed)s, %(version)s, %(generation)s, to_timestamp(%(sent_at)s), %(received_at)s, clock_timestamp(),
    make_interval(secs => %(life)s), make_interval(secs => %(life_of_alerts)s), %(problem)s, %(trips)s, %(vehicles)s, %(alerts)s, %(faults)s
)
ON CONFLICT (dataset, feed) DO UPDATE
SET (dataset, feed, version, generation, sent_at, received_at, updated_at, life, life_of_alerts, problem, trips, vehicles, alerts, faults)
    = ROW(excluded.*)
