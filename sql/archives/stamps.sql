SELECT chunk.digest, one.*
FROM waypost.archive_chunks AS chunk,
    unnest(chunk.received, times, digests, chunk.news, faults) WITH ORDINALITY AS one (received, at, digest, news, fault, place)
WHERE (dataset, feed) = (%(dataset)s, %(feed)s) AND hour < %(until)s AND one.at < %(until)s AND hour >= least(
    %(since)s::bigint / 3600 * 3600,
    (
        SELECT max(hour) FROM waypost.archive_chunks
        WHERE (dataset, feed) = (%(dataset)s, %(feed)s) AND hour > %(earliest)s::bigint - 3600 AND hour < %(since)s AND first_at < %(since)s
    )
)
ORDER BY one.at, one.received, one.digest
