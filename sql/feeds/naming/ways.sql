-- What is put around each renamed id: nearly always the one prefix.
CREATE OR REPLACE TABLE work.ways AS
SELECT kind, id,
    CASE WHEN ends_with(published_id, id) THEN left(published_id, length(published_id) - length(id))
        ELSE left(published_id, length(rtrim(published_id, '~')) - length(rtrim(id, '~')))
    END AS before,
    substr(published_id, length(before || id) + 1) AS after
FROM work.renames
WHERE source = getvariable('source');
