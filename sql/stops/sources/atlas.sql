CREATE TABLE atlas_cells AS FROM atlas_csv;

SELECT reject('The ATLAS row of ' || coalesce(sloid, 'no sloid') || ' has more values than the header has columns.')
FROM atlas_cells
WHERE has_surplus;

-- Every row, with the validity filter left for the day of the run.
CREATE TABLE atlas_text AS
SELECT
    sloid,
    whole_number(number) AS number,
    whole_number(uicCountryCode) AS country,
    designation,
    designationOfficial AS official_name,
    degrees_within(wgs84North, 90, 'ATLAS wgs84North of ' || coalesce(sloid, 'a row')) AS lat,
    degrees_within(wgs84East, 180, 'ATLAS wgs84East of ' || coalesce(sloid, 'a row')) AS lon,
    validTo AS valid_to,
    upper(trafficPointElementType) AS element_type,
    servicePointBusinessOrganisationAbbreviationEn AS operator,
    servicePointBusinessOrganisation AS sboid,
    servicePointBusinessOrganisationDescriptionEn AS operator_name
FROM atlas_cells;

SELECT reject('The ATLAS row of ' || coalesce(sloid, official_name, number, 'no name') || ' has no ' || absent || '.')
FROM (
    SELECT
        *,
        CASE
            WHEN sloid IS NULL THEN 'sloid'
            WHEN valid_to IS NULL THEN 'validTo'
            WHEN element_type IS NULL THEN 'trafficPointElementType'
            WHEN number IS NULL OR NOT regexp_full_match(number, '\d+') THEN 'whole number in the column number'
        END AS absent
    FROM atlas_text
    WHERE country = '85'
)
WHERE absent IS NOT NULL;
