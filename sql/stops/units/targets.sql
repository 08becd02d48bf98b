-- A target is what a platform can link to: a pair's left node on behalf of both, else the element itself.
CREATE TABLE unit_members AS
SELECT
    element, group_kind,
    coalesce(unit, element) AS unit,
    coalesce(role, 'single') AS role,
    CASE WHEN role = 'pair_b' THEN unit ELSE element END AS target
FROM elements
LEFT JOIN grouped USING (element);

CREATE TABLE targets AS
SELECT
    target, own.lat, own.lon,
    member.role = 'trio_side' AS is_trio_side,
    list_distinct(own.numbers || coalesce(partner.numbers, [])) AS numbers,
    list_distinct([own.label_key, partner.label_key]) AS labels,
    list_distinct([own.uic_name_key, partner.uic_name_key]) AS uic_names,
    list_distinct([own.name_key, partner.name_key]) AS names,
    own.name_keys AS own_names
FROM unit_members AS member
JOIN elements AS own USING (element)
LEFT JOIN (SELECT target, element AS partner_element FROM unit_members WHERE role = 'pair_b') USING (target)
LEFT JOIN elements AS partner ON partner.element = partner_element
WHERE member.role IN ('single', 'pair_a', 'trio_side') AND NOT own.is_station;

CREATE TABLE seekers AS
SELECT platform, lat, lon, number, designation_key AS label, official_name_key AS name
FROM platforms
WHERE platform = representative;
