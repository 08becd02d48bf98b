-- The predecessor's pairs that still stand. They keep their scores too, unless something that weighs in has changed.
CREATE TABLE kept AS
FROM old_pairs
JOIN settled USING (id)
ANTI JOIN edited USING (osm);

UPDATE kept SET keeps_scores = false
WHERE rowid IN (
    SELECT pair
    FROM (
        SELECT rowid AS pair, unnest([our_key, their_key] || list_transform(
            list_concat(shared, only_ours, only_theirs), lambda word: without_digraphs(word)
        )) AS key
        FROM kept
        WHERE EXISTS (FROM reweighed)
    )
    SEMI JOIN reweighed USING (key)
);

INSERT INTO pairs BY NAME SELECT * EXCLUDE (place, keeps_scores) FROM kept WHERE keeps_scores;
INSERT INTO unscored BY NAME SELECT * EXCLUDE (score, keeps_scores) FROM kept WHERE NOT keeps_scores;
