-- An edge that is alone at both ends needs no solver, and most are.
CREATE TABLE weighed AS
SELECT *, count(*) OVER (PARTITION BY id) + count(*) OVER (PARTITION BY osm) = 2 AS is_alone
FROM edges
SEMI JOIN reached USING (id);

CREATE VIEW contested AS
SELECT dense_rank() OVER (ORDER BY id) AS place, osm, round(score * 10000)::BIGINT AS weight, id, score, distance_m
FROM weighed
WHERE NOT is_alone;
