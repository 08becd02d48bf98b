SELECT DISTINCT unnest(ARRAY[first_at, last_at]) / 900 * 900 FROM waypost.archive_chunks WHERE dataset = %s AND first_at IS NOT NULL
