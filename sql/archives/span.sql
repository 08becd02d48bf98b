SELECT
    (SELECT first_at FROM waypost.archive_chunks WHERE dataset = %(dataset)s AND first_at IS NOT NULL ORDER BY hour, first_at LIMIT 1),
    (SELECT last_at FROM waypost.archive_chunks WHERE dataset = %(dataset)s AND last_at IS NOT NULL ORDER BY hour DESC, last_at DESC LIMIT 1)
