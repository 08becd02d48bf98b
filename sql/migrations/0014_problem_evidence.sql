-- The next refresh fills them.
DO $$
BEGIN
    IF to_regclass('stops_store.problems') IS NOT NULL THEN
        ALTER TABLE stops_store.problems ADD COLUMN differing text, ADD COLUMN atlas_routes text, ADD COLUMN osm_routes text;
        CREATE OR REPLACE VIEW stops.problems AS
        SELECT id, stop_id, problem_type, priority, problem_id,
            (SELECT verdict FROM waypost.dismissals WHERE dataset = 'stops' AND subject = problem_id) AS decision,
            differing, atlas_routes, osm_routes
        FROM stops_store.problems
        WHERE generation = (
            SELECT (stored_in ->> 'problems')::integer FROM stops_store.head WHERE serving ORDER BY generation DESC LIMIT 1
        );
    END IF;
END
$$;
