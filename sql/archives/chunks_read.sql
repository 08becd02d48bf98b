SELECT ARRAY[count(*), coalesce(max(id), 0)] FROM waypost.archive_chunks WHERE dataset = %s AND hour > %s AND hour < %s AND id <= %s
