SELECT
    key,
    announced_stale,
    latest.id AS version,
    latest.digest,
    latest.size,
    latest.created_at AS changed_at,
    coalesce(latest.facts, '{}') AS facts,
    success.finished_at AS last_success_at,
    attempt.finished_at AS last_attempt_at,
    attempt.outcome AS last_outcome,
    attempt.error,
    extract(epoch FROM now() - coalesce(success.finished_at, latest.created_at, assets.created_at))::float
        AS silent_seconds,
    extract(epoch FROM now())::float - (latest.facts ->> 'header_timestamp')::float AS header_age_seconds
FROM waypost.assets
LEFT JOIN LATERAL (SELECT * FROM waypost.asset_versions WHERE asset = key ORDER BY id DESC LIMIT 1) AS latest ON true
LEFT JOIN LATERAL (SELECT * FROM waypost.fetches WHERE asset = key ORDER BY id DESC LIMIT 1) AS attempt ON true
LEFT JOIN LATERAL (
    SELECT * FROM waypost.fetches WHERE asset = key AND version IS NOT NULL ORDER BY id DESC LIMIT 1
) AS success ON true
ORDER BY key
