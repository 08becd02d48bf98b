-- The feeds whose latest version has yet to be resolved against the served generation.
SELECT key, id
FROM unnest(%(feeds)s::text[]) AS key
CROSS JOIN LATERAL (SELECT max(id) FROM waypost.asset_versions WHERE asset = key) AS latest (id)
LEFT JOIN waypost.live_feeds ON (dataset, feed) = (%(dataset)s, key)
WHERE id IS NOT NULL AND (version, generation) IS DISTINCT FROM (id, %(generation)s)
