UPDATE waypost.generations AS old
SET state = 'dropped'
FROM waypost.heads
JOIN waypost.generations AS served ON served.id = heads.generation
WHERE heads.job = %(job)s
    AND old.job = heads.job
    AND old.state <> 'dropped'
    AND old.id <> served.id
    AND old.id IS DISTINCT FROM served.predecessor
    -- A plan made from the present head can still publish, so a cleared task can resume from its tables.
    AND NOT (old.state = 'building' AND old.planned_revision = heads.revision)
    AND NOT EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
            AND age(backend_xmin) >= age(old.left_in::xid)
    )
RETURNING old.id
