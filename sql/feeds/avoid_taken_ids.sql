-- Any feed may already have the prefixed id. So may another renamed one, once this has run before.
UPDATE work.renames AS own
SET new_id = new_id || '~'
WHERE source = getvariable('source')
    AND (
        EXISTS (
            FROM work.published AS other
            WHERE other.kind = own.kind
                AND other.published_id = own.new_id
                AND (other.source < own.source OR (other.source = own.source AND other.id > own.id))
        )
        OR EXISTS (
            FROM work.published AS kept
            WHERE kept.kind = own.kind AND kept.published_id = own.new_id AND kept.id = kept.published_id
        )
    );
