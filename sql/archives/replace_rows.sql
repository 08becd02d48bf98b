-- The outer join is always one pass, whatever the planner believes of a day that is new to its statistics.
WITH compared AS MATERIALIZED (
    SELECT stored.place, given.*
    FROM (SELECT ctid AS place, digest FROM {table} WHERE service_date = {day}) AS stored
    FULL JOIN (SELECT hashtextextended(staged::text, 0) AS digest, * FROM {stage} AS staged) AS given ON given.digest = stored.digest
    WHERE stored.digest IS NULL OR given.digest IS NULL
), gone AS (
    DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT place FROM compared WHERE place IS NOT NULL))
), added AS (
    INSERT INTO {table} (digest, service_date, {names}) SELECT digest, {day}, {values} FROM compared WHERE place IS NULL
)
SELECT count(*) FROM compared
