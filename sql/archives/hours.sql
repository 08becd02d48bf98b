SELECT DISTINCT hour FROM waypost.archive_chunks WHERE (dataset, feed) = (%s, %s) AND hour > %s AND hour < %s ORDER BY 1
