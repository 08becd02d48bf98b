SELECT asset, extract(epoch FROM since)::bigint FROM waypost.recorded_versions WHERE dataset = %s AND asset = ANY(%s)
