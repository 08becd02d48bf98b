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
    list_distinct([label_key(own.local_ref), label_key(partner.local_ref)]) AS labels,
    list_distinct([name_key(own.uic_name), name_key(partner.uic_name)]) AS uic_names,
    list_distinct([name_key(own.name), name_key(partner.name)]) AS names,
    list_distinct([name_key(own.name), name_key(own.uic_name), name_key(own.gtfs_name)]) AS own_names
FROM unit_members AS member
JOIN elements AS own USING (element)
LEFT JOIN (SELECT target, element AS partner_element FROM unit_members WHERE role = 'pair_b') USING (target)
LEFT JOIN elements AS partner ON partner.element = partner_element
WHERE member.role IN ('single', 'pair_a', 'trio_side') AND NOT own.is_station;

CREATE TABLE seekers AS
SELECT platform, lat, lon, number, label_key(designation) AS label, name_key(official_name) AS name
FROM platforms
WHERE platform = representative;
