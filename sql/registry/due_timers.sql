SELECT name
FROM unnest(%s::text[], %s::float[]) AS timers (name, seconds)
WHERE NOT EXISTS (SELECT FROM waypost.arrivals WHERE pipeline = name)
    AND coalesce(
        (SELECT started_at FROM waypost.pipeline_runs WHERE pipeline = name ORDER BY id DESC LIMIT 1), '-infinity'
    ) < now() - make_interval(secs => seconds)
