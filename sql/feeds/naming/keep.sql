-- Equal platforms of two different stations are different platforms, so a digest takes in what its row refers to.
CREATE OR REPLACE TABLE work.batch AS
SELECT source, kind, id, md5(digest || coalesce(referred, '')) AS digest
FROM work.ids
LEFT JOIN (
    SELECT refs.source, refs.kind, refs.id, string_agg(ref_kind || published_id, chr(31) ORDER BY ref_kind, ref_id) AS referred
    FROM work.refs
    JOIN work.assigned ON (assigned.source, assigned.kind, assigned.id) = (refs.source, ref_kind, ref_id)
    GROUP BY ALL
) USING (source, kind, id)
WHERE round = getvariable('round');

-- An id keeps the name that it had. When feeds that shared one no longer agree, the one that changed gives it up.
INSERT INTO work.assigned
WITH earlier AS (
    SELECT source, batch.kind, batch.id, published_id, batch.digest, is_current,
        ledger.digest IS NOT DISTINCT FROM batch.digest AS is_unchanged
    FROM work.batch
    JOIN work.vendors USING (source)
    JOIN work.ledger USING (feed, kind, id, forced_prefix)
    QUALIFY row_number() OVER (PARTITION BY source, batch.kind, batch.id ORDER BY is_unchanged DESC, is_current DESC, published_id) = 1
)
SELECT source, kind, id, published_id, digest FROM earlier WHERE digest IS NULL
UNION ALL
SELECT source, kind, id, published_id, digest FROM earlier WHERE digest NOT NULL
QUALIFY digest = first_value(digest) OVER (PARTITION BY kind, published_id ORDER BY is_current DESC, is_unchanged DESC, source);
