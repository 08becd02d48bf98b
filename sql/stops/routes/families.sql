CREATE TABLE line_families AS
WITH first_routes AS (
    SELECT
        *,
        first_value(gtfs_route_id IGNORE NULLS) OVER family AS first_route_id,
        first_value(ref IGNORE NULLS) OVER family AS first_ref,
        bool_or(contains(lower(network), 'flixbus')) OVER family AS has_flixbus
    FROM osm_route_relations
    WINDOW family AS (
        PARTITION BY family_key ORDER BY relation_id::BIGINT ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
    QUALIFY relation_id = first_value(relation_id) OVER family
), families AS (
    SELECT
        'atlas' AS source,
        atlas_line_id AS source_family_id,
        'atlas_gtfs' AS family_origin,
        route_type,
        atlas_line_id AS display_route_id,
        coalesce(route_short_name, route_long_name) AS public_name,
        route_short_name AS ref,
        agency_id AS operator,
        false AS is_non_gtfs,
        atlas_line_id AS gtfs_route_id,
        atlas_line_id
    FROM atlas_line_families

    UNION ALL BY NAME
    SELECT
        'osm' AS source,
        family_key AS source_family_id,
        family_origin,
        coalesce(master.route_master, route) AS route_type,
        coalesce(master.gtfs_route_id, first_route_id, master.ref, first_ref) AS display_route_id,
        coalesce(master.name, first_routes.name, master.ref, first_ref) AS public_name,
        coalesce(master.ref, first_ref) AS ref,
        coalesce(master.operator, first_routes.operator) AS operator,
        coalesce(master.network, first_routes.network) AS network,
        coalesce(has_flixbus OR contains(lower(master.network), 'flixbus'), false) AS is_non_gtfs,
        coalesce(master.gtfs_route_id, first_route_id) AS gtfs_route_id,
        route_master_id,
        relation_id AS representative_relation_id
    FROM first_routes
    LEFT JOIN osm_route_masters AS master USING (route_master_id)
)
SELECT
    (row_number() OVER (ORDER BY source, source_family_id))::INTEGER AS id,
    *,
    normalised_route_id(gtfs_route_id) AS normalized_route_id
FROM families;
