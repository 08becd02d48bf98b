WITH given AS (
    SELECT *, "#row" IN ({foreign}) AS "#spreads" FROM {translations}
), by_record AS (
    SELECT given.* REPLACE (cell.record_id AS record_id, cell.record_sub_id AS record_sub_id, NULL AS field_value)
    FROM given
    JOIN ({cells}) AS cell USING (table_name, field_name, field_value)
    -- A row that names the record already takes precedence.
    WHERE "#spreads" AND cell.record_id NOT NULL AND NOT EXISTS (
        FROM given AS named
        WHERE (named.table_name, named.field_name, named.language, named.record_id) = (given.table_name, given.field_name, given.language, cell.record_id)
            AND named.record_sub_id IS NOT DISTINCT FROM cell.record_sub_id
    )
)
SELECT * EXCLUDE ("#spreads")
FROM (FROM given WHERE NOT "#spreads" UNION ALL FROM by_record)
ORDER BY "#row", record_id, record_sub_id
