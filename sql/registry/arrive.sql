WITH added AS (INSERT INTO waypost.arrivals (cause, pipeline) SELECT %s, unnest(%s::text[]))
SELECT pg_notify(%s, '')
