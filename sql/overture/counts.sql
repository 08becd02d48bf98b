SELECT
    count(*) FILTER (is_added) AS added,
    count(*) FILTER (is_changed) AS changed,
    count(*) FILTER (is_removed) AS removed,
    (SELECT count(*) FROM fresh) - added - changed AS unchanged,
    count(*) FILTER (core_differs AND NOT is_announced) AS repaired,
    count(*) FILTER (core_differs AND NOT is_announced AND NOT has_left) AS unexplained
FROM differences
