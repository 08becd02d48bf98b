WITH given AS (
    SELECT * FROM json_populate_recordset(NULL::{table}, %(rows)s)
), gone AS (
    DELETE FROM {table} WHERE feed = %(feed)s AND key NOT IN (SELECT key FROM given)
)
INSERT INTO {table} AS stored TABLE given
ON CONFLICT (feed, key) DO UPDATE SET ({columns}) = ROW(excluded.*)
WHERE stored IS DISTINCT FROM excluded
