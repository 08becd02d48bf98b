-- Postgres. Row ids are not stable between generations, so a problem is known by its type and its two records.
WITH platforms AS (
    SELECT sloid, bool_or(is_new AND stop_type = 'matched') AS is_matched, bool_or(is_new) AS is_listed,
        bool_or(NOT is_new AND stop_type = 'matched') AS was_matched
    FROM (
        SELECT true AS is_new, sloid, stop_type FROM {new_stops_matched}
        UNION ALL
        SELECT false, sloid, stop_type FROM {old_stops_matched}
    ) AS entries
    WHERE sloid IS NOT NULL
    GROUP BY sloid
), problems AS (
    SELECT sloid, osm_node_id, problem_type, bool_or(is_new) AS is_open
    FROM (
        SELECT true AS is_new, sloid, osm_node_id, problem_type
        FROM {new_problems} JOIN {new_stops_matched} AS entry ON entry.id = stop_id
        UNION ALL
        SELECT false, sloid, osm_node_id, problem_type
        FROM {old_problems} JOIN {old_stops_matched} AS entry ON entry.id = stop_id
    ) AS entries
    GROUP BY sloid, osm_node_id, problem_type
    HAVING bool_or(is_new) = bool_and(is_new)
), changes AS (
    SELECT *, count(*) OVER (PARTITION BY change) AS total,
        row_number() OVER (PARTITION BY change ORDER BY sloid, osm_node_id, problem_type) AS nth
    FROM (
        SELECT CASE WHEN is_matched THEN 'newly_matched' ELSE 'newly_unmatched' END AS change,
            sloid, NULL AS osm_node_id, NULL AS problem_type
        FROM platforms
        WHERE is_listed AND is_matched <> was_matched
        UNION ALL
        SELECT CASE WHEN is_open THEN 'problems_opened' ELSE 'problems_closed' END, sloid, osm_node_id, problem_type
        FROM problems
    ) AS found
)
SELECT change, total, sloid, osm_node_id, problem_type, coalesce(
    (SELECT atlas_designation_official FROM {new_atlas_stops} AS atlas WHERE atlas.sloid = changes.sloid),
    (SELECT osm_name FROM {new_osm_nodes} AS osm WHERE osm.osm_node_id = changes.osm_node_id),
    (SELECT osm_name FROM {old_osm_nodes} AS osm WHERE osm.osm_node_id = changes.osm_node_id)
) AS name
FROM changes
WHERE nth <= %s
ORDER BY change, nth
