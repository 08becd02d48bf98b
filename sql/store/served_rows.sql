SELECT {columns}
FROM {parent}
WHERE generation = (
    SELECT (stored_in ->> {name})::integer FROM {pointer} WHERE serving ORDER BY generation DESC LIMIT 1
)
