SELECT
    (SELECT count(*) FROM stops_matched) AS total_stops,
    count(*) FILTER (problem_type = 'distance') AS distance,
    count(*) FILTER (problem_type = 'attributes') AS attributes,
    count(*) FILTER (problem_type = 'contradicts_route_matching') AS contradicts_route_matching,
    count(*) FILTER (problem_type = 'unmatched') AS unmatched,
    count(*) FILTER (problem_type = 'duplicates') AS duplicates,
    count(*) FILTER (problem_type = 'shared_node') AS shared_node,
    (SELECT count(*) FROM (SELECT stop_id FROM problems GROUP BY stop_id HAVING count(*) > 1)) AS multiple_problems,
    count(DISTINCT stop_id) AS stops_with_problems,
    (SELECT count(*) FROM stops_matched) - count(DISTINCT stop_id) AS clean_entries,
    (
        -- The keys are text from the start, as JSON will make them, and every cell is present.
        SELECT map(list(priority::VARCHAR ORDER BY priority), list(counts ORDER BY priority))
        FROM (
            SELECT priority, {
                distance: count(*) FILTER (problem_type = 'distance'),
                attributes: count(*) FILTER (problem_type = 'attributes'),
                contradicts_route_matching: count(*) FILTER (problem_type = 'contradicts_route_matching'),
                unmatched: count(*) FILTER (problem_type = 'unmatched'),
                duplicates: count(*) FILTER (problem_type = 'duplicates'),
                shared_node: count(*) FILTER (problem_type = 'shared_node')
            } AS counts
            FROM range(1, 4) AS priorities (priority)
            LEFT JOIN problems USING (priority)
            GROUP BY priority
        )
    ) AS by_priority
FROM problems
