-- A new id keeps its own name, unless that is or ever was the name of something else.
CREATE OR REPLACE TABLE work.proposed AS
WITH own AS (
    FROM work.batch
    ANTI JOIN work.assigned USING (source, kind, id)
    JOIN work.vendors USING (source)
    WHERE source = getvariable('source')
), holders AS (
    SELECT own.kind, own.id, bool_or(held.id = own.id AND (held.digest = own.digest OR joinable.id NOT NULL)) AS is_same
    FROM own
    JOIN work.assigned AS held ON (held.kind, held.published_id) = (own.kind, own.id)
    LEFT JOIN work.joinable ON (joinable.source, joinable.kind, joinable.id, joinable.other) = (own.source, own.kind, own.id, held.source)
    GROUP BY ALL
), former_holders AS (
    SELECT own.kind, own.id, bool_or(ledger.feed = own.feed AND ledger.id = own.id) AS is_same
    FROM own
    JOIN work.ledger ON (ledger.kind, ledger.published_id) = (own.kind, own.id)
    GROUP BY ALL
)
SELECT source, feed, kind, id, digest,
    CASE
        WHEN forced_prefix = '' AND coalesce(holders.is_same, holders.id IS NULL AND former_holders.is_same IS NOT false) THEN id
        ELSE prefix || id
    END AS published_id
FROM own
LEFT JOIN holders USING (kind, id)
LEFT JOIN former_holders USING (kind, id);
