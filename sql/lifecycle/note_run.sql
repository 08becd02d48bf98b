-- Within one attempt an ending stands, whatever other task starts after it.
INSERT INTO waypost.runs (dag_id, run_id, attempt, error, started_at)
VALUES (%(dag_id)s, %(run_id)s, %(attempt)s, %(error)s, coalesce(%(started_at)s::timestamptz, clock_timestamp()))
ON CONFLICT (dag_id, run_id) DO UPDATE
SET attempt = excluded.attempt, state = 'running', finished_at = NULL, error = excluded.error
WHERE runs.attempt < excluded.attempt OR (runs.attempt = excluded.attempt AND runs.state = 'running')
