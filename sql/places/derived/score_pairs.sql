CREATE OR REPLACE TABLE pairs AS
SELECT row_number() OVER () AS pair, greatest(nearby.distance - b.extent, 0) AS distance, nearby.distance AS distance_m, a, b
FROM nearby
JOIN a ON a.number = left_id
JOIN b ON b.number = right_id
WHERE nearby.distance - b.extent <= getvariable('radius');

INSERT INTO edges
SELECT a.id, a.tile, b.number, score, distance_m
FROM link_scores('pairs')
JOIN pairs USING (pair)
WHERE score >= getvariable('threshold');

DROP TABLE pairs;
