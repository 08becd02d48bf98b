DELETE FROM places_store.wanted_vectors
WHERE place IN (SELECT place FROM places_store.wanted_vectors ORDER BY place LIMIT %s FOR UPDATE SKIP LOCKED)
RETURNING key, text
