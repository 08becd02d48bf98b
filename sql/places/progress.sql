-- A partition counts once both of its tables have committed, and a unit once each kind of derived data has.
SELECT
    record ->> 'release' AS release,
    record ->> 'mode' AS mode,
    run_id,
    created_at,
    jsonb_array_length(record -> 'partitions') AS partitions,
    CASE WHEN record ->> 'amends' IS NOT NULL THEN jsonb_array_length(record -> 'partitions') ELSE done.partitions END
        AS partitions_done,
    jsonb_array_length(record -> 'derived' -> 'units') AS units,
    done.units AS units_done
FROM waypost.generations
JOIN waypost.heads USING (job),
    LATERAL (
        SELECT
            count(*) FILTER (WHERE loaded = 2) AS partitions,
            count(*) FILTER (WHERE derived = (SELECT nullif(count(*), 0) FROM jsonb_object_keys(record -> 'derived' -> 'settings'))) AS units
        FROM (
            SELECT count(*) FILTER (WHERE name IN ('core', 'detail')) AS loaded,
                count(*) FILTER (WHERE name NOT IN ('core', 'detail')) AS derived
            FROM waypost.checkpoints
            WHERE checkpoints.generation = generations.id
            GROUP BY partition
        ) AS by_partition
    ) AS done
WHERE job = 'places' AND state = 'building' AND planned_revision = revision
ORDER BY id DESC
LIMIT 1
