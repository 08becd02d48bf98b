WITH finished AS (
    DELETE FROM waypost.checkpoints USING waypost.generations
    WHERE id = generation AND job = %(job)s AND (id <> ALL(%(wanted)s::integer[]) OR published_at IS NOT NULL)
)
UPDATE waypost.generations
SET state = 'dropped'
WHERE job = %(job)s AND state <> 'dropped' AND id <> ALL(%(wanted)s::integer[])
    -- A transaction that began before the head moved on still reads it.
    AND NOT EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
            AND age(backend_xmin) >= age(left_in::xid)
    )
RETURNING id
