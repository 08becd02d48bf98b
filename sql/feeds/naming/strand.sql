-- What a whole feed mentions but does not define must not come to mean another feed's thing.
INSERT INTO work.renames
SELECT source, kind, id, prefix || id || repeat('~', coalesce((
    SELECT max(length(published_id) - length(prefix || dangling.id)) + 1 FROM work.assigned
    WHERE assigned.kind = dangling.kind AND starts_with(published_id, prefix || dangling.id)
        AND rtrim(published_id, '~') = rtrim(prefix || dangling.id, '~')
), 0))
FROM (
    SELECT DISTINCT source, kind, id
    FROM work.mentioned
    ANTI JOIN work.ids USING (source, kind, id)
    ANTI JOIN work.borrowed USING (source, kind, id)
    WHERE (kind, id) IN (SELECT (kind, published_id) FROM work.assigned)
) AS dangling
JOIN work.vendors USING (source);
