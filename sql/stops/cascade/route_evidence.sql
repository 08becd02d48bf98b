-- The lines that serve each OSM stop: route tokens and direction labels.
CREATE TABLE relation_evidence AS
SELECT
    id AS relation_id,
    flatten(list_transform(
        tag_values(coalesce(route.gtfs_route_id, master.gtfs_route_id)), lambda route_id: route_tokens(route_id, direction_id)
    )) AS tokens,
    direction_key(label) AS direction,
    label, coalesce(route.ref, master.ref) AS ref, coalesce(route.gtfs_route_id, master.gtfs_route_id) AS route_ids
FROM (
    -- uic_name is the official name, which GTFS uses too.
    SELECT
        relation_id AS id,
        CASE WHEN count(*) > 1 THEN direction_label(
            arg_min(coalesce(uic_name, name), sequence), arg_max(coalesce(uic_name, name), sequence)
        ) END AS label
    FROM route_stops
    JOIN elements USING (element)
    GROUP BY relation_id
)
JOIN osm_route_relations AS route ON route.relation_id = id::VARCHAR
LEFT JOIN osm_route_masters AS master USING (route_master_id);

-- Routes often list only one node of a pair, so the pair shares them.
CREATE TABLE target_evidence AS
SELECT target, list_distinct(flatten(list(tokens))) AS tokens, list_distinct(list(direction)) AS directions
FROM (SELECT DISTINCT target, relation_id FROM route_stops JOIN unit_members USING (element))
JOIN relation_evidence USING (relation_id)
GROUP BY target;
