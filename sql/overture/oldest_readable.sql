-- For each patched partition, the oldest generation whose rows a reader can still come to see.
WITH readable AS (
    SELECT * FROM waypost.generation_tables
    JOIN waypost.generations ON id = generation
    WHERE job = %(job)s AND to_regclass(%(store)s || '.head_g' || generation) IS NOT NULL
)
SELECT name, stored_in, min(generation)
FROM (
    SELECT name, stored_in, generation FROM readable
    UNION ALL
    SELECT name, also_reads, (record #>> '{baseline,generation}')::integer FROM readable WHERE also_reads IS NOT NULL
) AS seen
GROUP BY name, stored_in
HAVING min(generation) > stored_in
