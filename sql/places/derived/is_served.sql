generation = (SELECT (stored_in ->> {name})::integer FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1)
AND (int4range(valid_from, valid_to) @> (SELECT generation FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1))::integer <> 0
