SELECT day, blocks.*
FROM (
    SELECT day, computed_at, document
    FROM waypost.statistics
    LEFT JOIN waypost.generations ON id = generation
    WHERE statistics.job = %s AND rolled_back_at IS NULL
        -- The replay of a day counts the same sources as that day's run.
        AND (generation IS NOT NULL OR day NOT IN (
            SELECT day FROM waypost.statistics AS published JOIN waypost.generations AS undone ON undone.id = published.generation
            WHERE published.job = statistics.job AND undone.rolled_back_at IS NOT NULL
        ))
    ORDER BY day DESC, computed_at DESC
    LIMIT %s
) AS recent, json_to_record(document) AS blocks ({blocks})
ORDER BY day, computed_at
