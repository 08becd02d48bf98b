-- Any feed may already have the prefixed id. So may another renamed one, once this has run before.
UPDATE work.proposed AS own
SET published_id = published_id || '~'
WHERE published_id <> id
    AND (
        EXISTS (
            FROM work.taken
            WHERE (taken.kind, taken.published_id) = (own.kind, own.published_id) AND (taken.feed, taken.id) <> (own.feed, own.id)
        )
        OR EXISTS (
            FROM work.proposed AS other
            WHERE ends_with(other.published_id, '~')
                AND (other.kind, other.published_id) = (own.kind, own.published_id) AND other.id > own.id
        )
        OR EXISTS (
            FROM work.ids
            JOIN work.vendors USING (source)
            ANTI JOIN work.assigned USING (source, kind, id)
            WHERE (ids.kind, ids.id) = (own.kind, own.published_id) AND forced_prefix = ''
                AND NOT EXISTS (FROM work.ledger WHERE (ledger.feed, ledger.kind, ledger.id, ledger.published_id) = (own.feed, own.kind, own.id, own.published_id))
        )
    );
