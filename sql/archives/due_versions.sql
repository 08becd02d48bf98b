-- The next that it has not recorded: of one hour, and no more than fit in a chunk.
SELECT id, digest, created_at
FROM (
    SELECT *, sum(size) OVER (ORDER BY id) - size AS before,
        bool_and(hour = first_hour) OVER (ORDER BY id) AS is_same_hour
    FROM (
        SELECT *, first_value(hour) OVER (ORDER BY id) AS first_hour
        FROM (
            SELECT id, digest, size, created_at, floor(extract(epoch FROM created_at) / 3600) AS hour
            FROM waypost.asset_versions
            WHERE asset = %(feed)s
                AND id > coalesce((SELECT version FROM waypost.recorded_versions WHERE (dataset, asset) = (%(dataset)s, %(feed)s)), 0)
            ORDER BY id
            LIMIT 4000
        ) AS next
    ) AS timed
) AS summed
WHERE is_same_hour AND before < %(bytes)s
ORDER BY id
