SELECT feed, at, error FROM waypost.archive_refusals WHERE dataset = %s AND at >= %s AND at < %s ORDER BY at
