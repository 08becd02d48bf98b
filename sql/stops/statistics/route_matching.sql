SELECT
    count(*) AS total,
    {gtfs: count(*)} AS by_source,
    {
        gtfs_tokens: count(*) FILTER (match_type = 'route_gtfs_tokens'),
        direction_name_fallback: count(*) FILTER (match_type = 'route_gtfs_direction'),
        other_or_legacy: count(*) FILTER (match_type NOT IN ('route_gtfs_tokens', 'route_gtfs_direction'))
    } AS by_method
FROM staged_matches
WHERE stage = 'route'
