-- Of the fetches that brought nothing new, one in five minutes tells that the feed was answering.
INSERT INTO waypost.archive_refusals
SELECT DISTINCT ON (asset, at / CASE WHEN error IS NULL THEN 300 ELSE 1 END, error IS NULL) %(dataset)s, asset, at, left(error, 300)
FROM waypost.fetches, LATERAL (SELECT floor(extract(epoch FROM finished_at))::bigint) AS given (at)
WHERE asset = ANY(%(feeds)s) AND outcome <> 'new'
    AND at > (SELECT coalesce(max(at), 0) - 60 FROM waypost.archive_refusals WHERE dataset = %(dataset)s)
ORDER BY asset, at / CASE WHEN error IS NULL THEN 300 ELSE 1 END, error IS NULL, at
ON CONFLICT DO NOTHING
