CREATE TABLE atlas_funnel AS
SELECT
    *,
    coalesce(country = '85', false) AS is_swiss,
    is_swiss AND inside IS NOT NULL AS is_inside,
    is_inside AND valid_to >= getvariable('day') AS is_valid,
    is_valid AND element_type = 'BOARDING_PLATFORM' AS is_platform
FROM atlas_rows
LEFT JOIN (SELECT *, true AS inside FROM inside_border) USING (lat, lon);

CREATE TABLE platforms AS
WITH in_force AS (
    -- Of several versions of one platform, the one that ends first is the one in force.
    FROM atlas_funnel
    WHERE is_platform
    QUALIFY row_number() OVER (
        PARTITION BY sloid ORDER BY valid_to, number, designation, official_name, lat, lon, operator, sboid, operator_name
    ) = 1
), numbered AS (
    SELECT (row_number() OVER (ORDER BY sloid))::INTEGER AS platform, * FROM in_force
)
SELECT
    platform, sloid, number, designation, official_name, lat, lon, operator, sboid, operator_name,
    name_key(official_name) AS official_name_key,
    label_key(designation) AS designation_key,
    CASE WHEN designation IS NULL THEN platform ELSE min(platform) OVER twins END AS representative,
    designation IS NOT NULL AND count(*) OVER twins > 1 AS is_duplicate
FROM numbered
WINDOW twins AS (PARTITION BY number, designation);

SELECT reject('No ATLAS row is a valid Swiss boarding platform inside the border. Is the file current, and the border Switzerland''s?') WHERE NOT EXISTS (FROM platforms);

CREATE VIEW atlas_stops AS
SELECT
    own.sloid,
    own.number AS uic_ref,
    own.designation AS atlas_designation,
    own.official_name AS atlas_designation_official,
    own.operator AS atlas_business_org_abbr,
    nullif(sloids[1], own.sloid) AS representative_sloid,
    to_json(sloids)::VARCHAR AS duplicate_group_sloids
FROM platforms AS own
LEFT JOIN (
    SELECT representative, min(sloid, most_twins()) AS sloids FROM platforms WHERE is_duplicate GROUP BY ALL
) USING (representative);

-- Abbreviation and sboid are both unique, so where ATLAS disagrees with itself the commonest pairing stands.
CREATE VIEW atlas_operators AS
WITH pairings AS (
    SELECT operator, sboid, operator_name, count(*) AS platforms
    FROM platforms
    WHERE operator IS NOT NULL
    GROUP BY ALL
), commonest AS (
    FROM pairings QUALIFY row_number() OVER (PARTITION BY operator ORDER BY platforms DESC, sboid, operator_name) = 1
)
SELECT
    operator AS atlas_business_org_abbr,
    CASE WHEN row_number() OVER (PARTITION BY sboid ORDER BY platforms DESC, operator) = 1 THEN sboid END AS sboid,
    operator_name AS atlas_business_org_name
FROM commonest;
