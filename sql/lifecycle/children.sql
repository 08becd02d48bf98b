-- Attached or not. A half-finished detach comes first, since it blocks any other on its parent.
SELECT parts[1], parts[2]::integer, relispartition, coalesce(inhdetachpending, false) AS detaching
FROM pg_class
CROSS JOIN regexp_match(relname, '^(.+)_g(\d+)$') AS parts
LEFT JOIN pg_inherits ON inhrelid = pg_class.oid
WHERE relnamespace = to_regnamespace(%s) AND relkind = 'r' AND parts IS NOT NULL
ORDER BY detaching DESC, 2, 1
