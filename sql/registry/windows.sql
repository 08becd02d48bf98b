SELECT
    pipeline,
    max(id) AS last_arrival,
    extract(epoch FROM clock_timestamp() - min(at))::float AS open_seconds,
    extract(epoch FROM clock_timestamp() - max(at) FILTER (WHERE cause <> %(timer)s))::float AS quiet_seconds,
    bool_or(cause = ANY(%(owed)s)) AS is_owed
FROM waypost.arrivals
WHERE coalesce(pipeline = %(pipeline)s, true)
GROUP BY pipeline
