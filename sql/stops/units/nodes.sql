CREATE TABLE stations AS
SELECT number, count(*) AS all_platforms, count(*) FILTER (platform = representative) AS platform_count
FROM platforms
GROUP BY number;

CREATE TABLE element_numbers AS SELECT element, unnest(numbers) AS number FROM elements;

-- What may be grouped. A node with a list of numbers is grouped under the first that ATLAS knows.
CREATE TABLE nodes AS
SELECT
    element, lat, lon, numbers, public_transport, railway, own.number,
    coalesce(own.number, named.number) AS tied_number,
    name_keys AS names,
    public_transport IS NOT DISTINCT FROM 'stop_position' AS is_stop_position
FROM elements
LEFT JOIN (
    SELECT element, min(number) AS number FROM element_numbers SEMI JOIN stations USING (number) GROUP BY element
) AS own USING (element)
LEFT JOIN (
    SELECT official_name_key AS official, min(number) AS number
    FROM platforms
    GROUP BY official
    HAVING min(number) = max(number)
) AS named ON official = uic_name_key AND len(numbers) = 0
WHERE kind = 'n' AND NOT is_station;

CREATE TABLE grouped (element INTEGER, unit INTEGER, role VARCHAR, group_kind VARCHAR, number VARCHAR);
