-- `fresh` and `held` are the rows of the new and of the published release; `changelog` says what it announced.
CREATE TABLE differences AS
SELECT
    held.id IS NULL AS is_added,
    fresh.id IS NULL AS is_removed,
    is_added OR is_removed OR coalesce(fresh.core_hash <> held.core_hash, false) AS core_differs,
    NOT is_added AND NOT is_removed AND (
        coalesce(fresh.compared_hash <> held.compared_hash, fresh.version IS DISTINCT FROM held.version)
        OR coalesce(was_changed, false)
    ) AS is_changed,
    coalesce(
        CASE WHEN is_added THEN was_added OR was_changed WHEN is_removed THEN was_removed ELSE was_changed END, false
    ) AS is_announced,
    -- A changed row whose new position is outside the area.
    is_removed AND coalesce(was_changed, false) AS has_left
FROM fresh
FULL JOIN held ON held.id = fresh.id
LEFT JOIN changelog ON changelog.id = coalesce(fresh.id, held.id)
WHERE core_differs OR is_changed;
