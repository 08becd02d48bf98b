-- A partial feed refers to ids that it does not define. They mean those of the first feed that does.
INSERT INTO work.renames
SELECT borrower.source, first.kind, first.id, first.published_id, true
FROM (
    SELECT kind, id, arg_min(published_id, source) AS published_id FROM work.published GROUP BY kind, id
) AS first
CROSS JOIN (SELECT unnest(range(getvariable('sources'))) AS source) AS borrower
WHERE first.published_id <> first.id
    AND NOT EXISTS (FROM work.ids AS own WHERE (own.source, own.kind, own.id) = (borrower.source, first.kind, first.id));
