SELECT name, unnest(ARRAY[stored_in, also_reads])
FROM waypost.generation_tables
JOIN waypost.generations ON id = generation
WHERE job = %(job)s AND state <> 'dropped'
UNION
SELECT %(pointer)s, id FROM waypost.generations WHERE job = %(job)s AND state <> 'dropped'
