-- Note which of a shard's blobs nothing names, and return those that have been so, and unwritten, for long enough.
WITH unnamed AS (
    SELECT * FROM unnest(%(digests)s::text[], %(ages)s::float[]) AS stored (digest, age)
    WHERE NOT EXISTS (SELECT FROM waypost.named_blobs WHERE digest = stored.digest)
), forgotten AS (
    DELETE FROM waypost.unnamed_blobs AS noted
    WHERE digest COLLATE "C" BETWEEN %(shard)s AND %(shard)s || 'g'
        AND NOT EXISTS (SELECT FROM unnamed WHERE digest = noted.digest)
), noted AS (
    INSERT INTO waypost.unnamed_blobs (digest) SELECT digest FROM unnamed ON CONFLICT DO NOTHING
)
SELECT digest
FROM unnamed
LEFT JOIN waypost.unnamed_blobs USING (digest)
WHERE least(age, extract(epoch FROM now() - coalesce(since, now())))
    >= CASE WHEN is_realtime THEN %(realtime_grace)s ELSE %(grace)s END
