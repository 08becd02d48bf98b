-- A table that is built anew starts the counts again.
INSERT INTO places_store.words AS known (word, places, counted_in)
SELECT word, places, %(holder)s FROM seen
WHERE places > 0 OR NOT EXISTS (SELECT FROM places_store.words WHERE words.word = seen.word)
ORDER BY word
ON CONFLICT (word) DO UPDATE SET
    places = excluded.places + CASE WHEN known.counted_in = excluded.counted_in THEN known.places ELSE 0 END,
    counted_in = excluded.counted_in
