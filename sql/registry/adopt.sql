WITH changed AS (
    SELECT one ->> 0 AS name, one ->> 1 AS job, one ->> 2 AS definition, known.name IS NULL AS is_new
    FROM jsonb_array_elements(%s) AS one
    LEFT JOIN waypost.pipelines AS known ON known.name = one ->> 0
    WHERE known.definition IS DISTINCT FROM one ->> 2
), noted AS (
    INSERT INTO waypost.pipelines SELECT name, definition FROM changed
    ON CONFLICT (name) DO UPDATE SET definition = excluded.definition
)
-- One that `waypost run` ran before any host saw it is up to date.
SELECT name FROM changed
WHERE NOT is_new OR NOT (
    EXISTS (SELECT FROM waypost.realtime_runs WHERE pipeline = name)
    OR EXISTS (SELECT FROM waypost.generations WHERE job = changed.job)
    OR EXISTS (SELECT FROM waypost.alarms WHERE pipeline = name AND at IS NOT NULL)
)
