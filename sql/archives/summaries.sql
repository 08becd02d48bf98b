SELECT dataset, first_day, last_day, days, days_without_timetable, coalesce(messages, 0) AS messages, coalesce(bytes, 0) AS bytes,
    coalesce(raw_bytes, 0) AS raw_bytes, to_timestamp(last_at) AS last_message_at
FROM (
    SELECT dataset, sum(messages)::bigint AS messages, sum(size)::bigint AS bytes, sum(raw_size)::bigint AS raw_bytes, max(last_at) AS last_at
    FROM waypost.archive_chunks GROUP BY dataset
) AS stored
FULL JOIN (
    SELECT dataset, (min(service_date) FILTER (WHERE messages > 0))::text AS first_day, (max(service_date) FILTER (WHERE messages > 0))::text AS last_day,
        count(*) FILTER (WHERE messages > 0) AS days, count(*) FILTER (WHERE edition IS NULL) AS days_without_timetable
    FROM waypost.archive_days GROUP BY dataset
) AS derived USING (dataset)
