CREATE TABLE osm_duplicates AS
-- A platform and its stop position rightly have one label, and so may a bay and a track.
WITH labelled AS (
    SELECT element, node_id, numbers, label_key AS label, public_transport, modes & 3 = 0 AND modes > 0 AS is_off_street
    FROM elements
    JOIN element_modes USING (element)
    JOIN unit_members USING (element)
    WHERE kind = 'n' AND role = 'single' AND public_transport IN ('platform', 'stop_position')
        AND len(numbers) > 0 AND local_ref IS NOT NULL
)
SELECT element, node_ids
FROM labelled
JOIN (
    SELECT numbers, label, public_transport, is_off_street, to_json(min(node_id, most_twins()))::VARCHAR AS node_ids
    FROM labelled
    GROUP BY ALL
    HAVING count(*) > 1
) USING (numbers, label, public_transport, is_off_street);

CREATE VIEW osm_nodes AS
SELECT
    node_id AS osm_node_id,
    local_ref AS osm_local_ref,
    name AS osm_name,
    uic_name AS osm_uic_name,
    uic_ref AS osm_uic_ref,
    network AS osm_network,
    operator AS osm_operator,
    public_transport AS osm_public_transport,
    railway AS osm_railway,
    amenity AS osm_amenity,
    aerialway AS osm_aerialway,
    CASE
        WHEN public_transport = 'stop_position' THEN 'stop_position'
        WHEN railway = 'station' THEN 'railway_station'
        WHEN amenity = 'ferry_terminal' THEN 'ferry_terminal'
        WHEN aerialway IS NOT NULL THEN 'aerialway'
        WHEN public_transport = 'platform' THEN 'platform'
    END AS osm_node_type,
    node_ids AS duplicate_group_node_ids
FROM elements
LEFT JOIN osm_duplicates USING (element);

CREATE TABLE osm_stops AS
SELECT
    row_number() OVER (ORDER BY unit) AS id,
    split_part(role, '_', 1) AS stop_kind,
    group_kind,
    node_id AS representative_node_id,
    unit
FROM unit_members
JOIN elements USING (element)
WHERE element = unit;

CREATE VIEW osm_stop_members AS
SELECT osm_stops.id AS osm_stop_id, node_id, role AS member_role
FROM unit_members
JOIN elements USING (element)
JOIN osm_stops USING (unit);
