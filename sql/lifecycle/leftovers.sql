-- The datasets and assets that have stored something and are not configured, with the bytes of their tables or versions.
SELECT name, true, ARRAY(SELECT nspname::text FROM pg_namespace WHERE nspname IN (name, name || '_store') ORDER BY 1), (
    SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class
    WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = name || '_store')
) + (SELECT coalesce(sum(size), 0)::bigint FROM waypost.archive_chunks WHERE dataset = name)
FROM (
    SELECT job FROM waypost.heads
    WHERE job <> ALL(%(datasets)s) AND (
        EXISTS (SELECT FROM waypost.generations WHERE job = heads.job) OR EXISTS (SELECT FROM waypost.archive_chunks WHERE dataset = heads.job)
        OR to_regnamespace(quote_ident(job || '_store')) IS NOT NULL
    )
    UNION
    SELECT 'feed_' || split_part(key, '/', 2) FROM waypost.assets
    WHERE key LIKE 'out/%%' AND key <> ALL(%(assets)s) AND 'feed_' || split_part(key, '/', 2) <> ALL(%(datasets)s)
        AND EXISTS (SELECT FROM waypost.realtime_runs WHERE pipeline = split_part(key, '/', 2))
) AS removed (name)
UNION ALL
SELECT key, false, '{}', (
    SELECT coalesce(sum(size), 0)::bigint FROM (SELECT DISTINCT digest, size FROM waypost.asset_versions WHERE asset = key) AS blobs
)
FROM waypost.assets
WHERE key <> ALL(%(assets)s)
ORDER BY 2 DESC, 1
