-- Outside generations, so that no refresh or rollback touches them.
CREATE TABLE waypost.decisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    dataset text NOT NULL,
    verdict text NOT NULL CHECK (verdict IN ('confirm', 'reject', 'set', 'false', 'other_side')),
    stop_id text,
    -- Such as node/1.
    osm text,
    problem_id text,
    note text NOT NULL,
    author text NOT NULL,
    decided_at timestamptz NOT NULL,
    -- The records as they were then.
    seen jsonb NOT NULL,
    undone_by text,
    undone_at timestamptz,
    -- How the served records differ from those, if materially.
    review_because text,
    subject text NOT NULL GENERATED ALWAYS AS (coalesce(problem_id, 'stop ' || stop_id)) STORED
);
CREATE UNIQUE INDEX ON waypost.decisions (dataset, subject, coalesce(osm, ''), decided_at);

CREATE VIEW waypost.dismissals AS
SELECT dataset, subject, verdict
FROM waypost.decisions
WHERE problem_id IS NOT NULL AND undone_at IS NULL AND review_because IS NULL;

DO $$
DECLARE
    served text :=
        'generation = (SELECT (stored_in ->> %L)::integer FROM stops_store.head WHERE serving ORDER BY generation DESC LIMIT 1)';
BEGIN
    IF to_regclass('stops_store.stops_matched') IS NOT NULL THEN
        ALTER TABLE stops_store.stops_matched ADD COLUMN is_shared boolean NOT NULL DEFAULT false;
        ALTER TABLE stops_store.stops_matched ALTER is_shared DROP DEFAULT;
        -- The score of a stored link is not known, so the nearest counts as the best.
        UPDATE stops_store.stops_matched AS entry SET is_shared = true
        FROM (
            SELECT generation, id, row_number() OVER (
                PARTITION BY generation, osm_node_id ORDER BY match_type = 'duplicate_propagation', distance_m, sloid
            ) AS nth
            FROM stops_store.stops_matched
            WHERE stop_type = 'matched'
        ) AS ranked
        WHERE nth > 1 AND (entry.generation, entry.id) = (ranked.generation, ranked.id);
        EXECUTE format('CREATE OR REPLACE VIEW stops.stops_matched AS
            SELECT id, sloid, osm_node_id, stop_type, match_type, atlas_lat, atlas_lon, osm_lat, osm_lon, distance_m,
                matching_notes, geom, is_shared
            FROM stops_store.stops_matched WHERE ' || served, 'stops_matched');
    END IF;
    IF to_regclass('stops_store.problems') IS NOT NULL THEN
        ALTER TABLE stops_store.problems ADD COLUMN problem_id text;
        IF to_regclass('stops_store.stops_matched') IS NOT NULL THEN
            UPDATE stops_store.problems
            SET problem_id = left(md5(concat(problem_type, '|', sloid, '|', osm_node_id)), 16)
            FROM stops_store.stops_matched AS entry
            WHERE (entry.generation, entry.id) = (problems.generation, stop_id);
        END IF;
        EXECUTE format('CREATE OR REPLACE VIEW stops.problems AS
            SELECT id, stop_id, problem_type, priority, problem_id,
                (SELECT verdict FROM waypost.dismissals WHERE dataset = %L AND subject = problem_id) AS decision
            FROM stops_store.problems WHERE ' || served, 'stops', 'problems');
    END IF;
END
$$;
