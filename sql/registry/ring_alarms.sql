WITH rung AS (
    UPDATE waypost.alarms SET at = NULL WHERE at <= now() RETURNING pipeline
)
INSERT INTO waypost.arrivals (cause, pipeline)
SELECT %s, pipeline FROM rung
WHERE pipeline = ANY(%s) AND NOT EXISTS (SELECT FROM waypost.arrivals WHERE pipeline = rung.pipeline)
