SELECT
    count(*) AS total,
    count(*) FILTER (element IN (SELECT element FROM staged_matches)) AS matched,
    total - matched AS unmatched,
    percent(matched, total) AS match_rate_percent
FROM elements
WHERE kind = 'w'
