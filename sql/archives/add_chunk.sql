INSERT INTO waypost.archive_chunks (dataset, feed, hour, digest, size, raw_size, messages, first_at, last_at, received, times, digests, news, faults)
VALUES (
    %(dataset)s, %(feed)s, %(hour)s, %(blob)s, %(size)s, %(raw_size)s, cardinality(%(at)s::bigint[]), %(first_at)s, %(last_at)s,
    %(received)s::bigint[], %(at)s::bigint[], %(digest)s::bigint[], %(news)s::bigint[], %(fault)s::text[]
)
