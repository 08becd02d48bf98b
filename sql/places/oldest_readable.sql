-- For each patched partition, the oldest generation that a reader can still resolve to.
SELECT name, stored_in, min(generation)
FROM waypost.generation_tables
JOIN waypost.generations ON id = generation
WHERE job = 'places' AND to_regclass('places_store.head_g' || generation) IS NOT NULL
GROUP BY name, stored_in
HAVING min(generation) > stored_in
