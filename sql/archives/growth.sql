-- The newest days first, by the hours in which their messages were sent.
SELECT service_date, state, asset, version, is_expired, stored.*,
    (SELECT count(*) FROM {schema}.gaps WHERE service_date = days.service_date) AS gaps
FROM {schema}.days,
    LATERAL (SELECT extract(epoch FROM (service_date + time '03:00') AT TIME ZONE %(zone)s)::bigint) AS day (starts),
    LATERAL (
        SELECT coalesce(sum(messages), 0)::bigint AS messages, coalesce(sum(size), 0)::bigint AS bytes, coalesce(sum(raw_size), 0)::bigint AS raw_bytes
        FROM waypost.archive_chunks
        WHERE dataset = %(dataset)s AND hour >= starts AND hour < starts + 86400
    ) AS stored
ORDER BY service_date DESC
LIMIT %(count)s
