-- Each derived day, with what its messages are now, and whether its timetable was taken back.
SELECT service_date, derived_at, edition, since, until, signature, is_expired,
    (SELECT ARRAY[count(*), coalesce(max(id), 0)] FROM waypost.archive_chunks
        WHERE dataset = day.dataset AND hour > since - 3600 AND hour < until) AS chunks,
    coalesce((SELECT rolled_back_at IS NOT NULL FROM waypost.generations WHERE id = (edition ->> 'generation')::integer), false) AS is_withdrawn
FROM waypost.archive_days AS day
WHERE dataset = %(dataset)s AND coalesce(service_date = %(day)s, true)
