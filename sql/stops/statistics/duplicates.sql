SELECT
    count(*) AS total_duplicate_sloids,
    count(*) FILTER (platform IN (SELECT platform FROM staged_matches)) AS matched_duplicates,
    total_duplicate_sloids - matched_duplicates AS unmatched_duplicates
FROM platforms
WHERE is_duplicate
