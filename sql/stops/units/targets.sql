-- A target is what a platform can link to: a pair's left node on behalf of both, else the element itself.
CREATE TABLE unit_members AS
SELECT
    element, group_kind,
    coalesce(unit, element) AS unit,
    coalesce(role, 'single') AS role,
    CASE WHEN role = 'pair_b' THEN unit ELSE element END AS target
FROM elements
LEFT JOIN grouped USING (element);

CREATE TABLE element_modes AS
SELECT element, modes_or_rails(tagged_modes | coalesce(route_modes, 0), railway) AS modes
FROM elements
LEFT JOIN (
    SELECT element, bit_or(modes) AS route_modes
    FROM route_stops
    JOIN (SELECT relation_id::BIGINT AS relation_id, mode_bits(route) AS modes FROM osm_route_relations) USING (relation_id)
    GROUP BY element
) USING (element);

CREATE TABLE targets AS
SELECT
    target, own.lat, own.lon, own.stop_kind AS kind, modes,
    member.role = 'trio_side' AS is_trio_side,
    list_distinct(own.numbers || coalesce(partner.numbers, [])) AS numbers,
    list_distinct([own.label_key, partner.label_key]) AS labels,
    list_distinct([own.uic_name_key, partner.uic_name_key]) AS uic_names,
    list_distinct([own.name_key, partner.name_key]) AS names,
    own.name_keys AS own_names
FROM unit_members AS member
JOIN elements AS own USING (element)
JOIN (SELECT target, bit_or(modes) AS modes FROM unit_members JOIN element_modes USING (element) GROUP BY target) USING (target)
LEFT JOIN (SELECT target, element AS partner_element FROM unit_members WHERE role = 'pair_b') USING (target)
LEFT JOIN elements AS partner ON partner.element = partner_element
WHERE member.role IN ('single', 'pair_a', 'trio_side') AND NOT own.is_station;

CREATE TABLE seekers AS
SELECT platform, lat, lon, number, designation_key AS label, official_name_key AS name, coalesce(modes, 0) AS modes
FROM platforms
LEFT JOIN platform_evidence USING (representative)
WHERE platform = representative;
