-- The feeds whose latest version has yet to be resolved against the served generation, the newest first.
SELECT key, id
FROM unnest(%(feeds)s::text[]) AS key
CROSS JOIN LATERAL (SELECT id, created_at FROM waypost.asset_versions WHERE asset = key ORDER BY id DESC LIMIT 1) AS latest
LEFT JOIN waypost.live_feeds ON (dataset, feed) = (%(dataset)s, key)
WHERE (version, generation) IS DISTINCT FROM (id, %(generation)s)
ORDER BY created_at DESC
LIMIT %(most)s
