SELECT value, CASE WHEN official.value IS NULL THEN 'only in OSM' ELSE name END AS name
FROM (SELECT atlas_business_org_abbr AS value, atlas_business_org_name AS name FROM stops.atlas_operators) AS official
FULL JOIN (SELECT DISTINCT osm_operator AS value FROM stops.osm_nodes WHERE osm_operator IS NOT NULL) AS mapped USING (value)
ORDER BY lower(value)
