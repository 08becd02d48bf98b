CREATE OR REPLACE TABLE work.ledger AS
WITH current AS (
    SELECT feed, kind, id, forced_prefix, published_id, digest FROM work.assigned JOIN work.vendors USING (source)
)
SELECT *, true AS is_current FROM current
UNION ALL
SELECT * REPLACE (false AS is_current) FROM work.ledger ANTI JOIN current USING (feed, kind, id, forced_prefix, published_id);

INSERT INTO work.renames SELECT source, kind, id, published_id FROM work.assigned WHERE published_id <> id;

-- A partial feed refers to ids that it does not define. They mean those of the first feed that ever did.
-- A whole one borrows only a file that it lacks altogether, such as shapes, and only from a partial feed.
CREATE OR REPLACE TABLE work.borrowed AS
SELECT source, kind, id, published_id
FROM work.vendors AS borrower
CROSS JOIN (
    SELECT kind, id, arg_min(published_id, (source, NOT is_current, published_id)) AS published_id,
        arg_min(is_partial, source) AS is_on_offer
    FROM work.ledger
    JOIN work.vendors USING (feed)
    WHERE (SELECT bool_or(is_partial) FROM work.vendors)
    GROUP BY kind, id
)
ANTI JOIN work.ids USING (source, kind, id)
WHERE is_partial OR (is_on_offer AND (source, kind) NOT IN (SELECT DISTINCT (source, kind) FROM work.ids));

INSERT INTO work.renames FROM work.borrowed WHERE published_id <> id;
