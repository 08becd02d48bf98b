-- A pipeline keeps its last run and its last success, however old.
DELETE FROM waypost.pipeline_runs
WHERE started_at < now() - make_interval(
        secs => CASE WHEN dag_run_id IS NULL THEN %(realtime_seconds)s ELSE %(run_seconds)s END
    )
    AND id NOT IN (SELECT max(id) FROM waypost.pipeline_runs GROUP BY pipeline, state = 'succeeded')
