-- What a new version of OSM changes. A feature counts as edited also when another's edit changed how far its keys reach.
INSERT INTO edited
SELECT number FROM (FROM osm_records UNION ALL FROM old_osm_records) AS record GROUP BY number, record HAVING count(*) = 1
UNION
SELECT number FROM (FROM osm_keys UNION ALL FROM old_osm_keys) AS filed GROUP BY number, filed HAVING count(*) = 1;

INSERT INTO reweighed
SELECT DISTINCT key FROM (FROM osm_levels UNION ALL FROM old_osm_levels) GROUP BY tile, key, level HAVING count(*) = 1;
