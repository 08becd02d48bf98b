DELETE FROM places_store.vectors
WHERE NOT EXISTS (
    SELECT FROM ({texts}) AS used (model, text) WHERE md5(model || chr(31) || text)::uuid = key
)
