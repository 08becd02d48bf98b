WITH RECURSIVE kept AS (
    SELECT generation AS id, 1 AS depth FROM waypost.heads WHERE job = %(job)s
    UNION ALL
    SELECT predecessor, depth + 1 FROM kept JOIN waypost.generations USING (id) WHERE depth < %(keep)s
)
UPDATE waypost.generations AS old
SET state = 'dropped'
FROM waypost.heads
WHERE heads.job = %(job)s
    AND old.job = heads.job
    AND old.state <> 'dropped'
    AND NOT EXISTS (SELECT FROM kept WHERE kept.id = old.id)
    -- A plan made from the present head can still publish, so a cleared task can resume from its tables.
    AND NOT (old.state = 'building' AND old.planned_revision = heads.revision)
    AND NOT EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
            AND age(backend_xmin) >= age(old.left_in::xid)
    )
RETURNING old.id
