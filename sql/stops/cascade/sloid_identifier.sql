CREATE TABLE tagged_links AS
SELECT platform, element, representative, target
FROM (SELECT element, unnest(sloids) AS sloid, lat AS osm_lat, lon AS osm_lon FROM elements)
JOIN platforms USING (sloid)
JOIN unit_members USING (element)
WHERE role <> 'trio_middle' AND metres(lat, lon, osm_lat, osm_lon) <= 150;

INSERT INTO links SELECT DISTINCT representative, target, 'sloid_identifier' FROM tagged_links;
