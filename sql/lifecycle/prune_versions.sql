-- Age counts from when a version was superseded, so the latest stays, and so does one that a run has just picked.
-- The next version is numbered from the latest, so without it a number would be given twice.
WITH needed (asset, id) AS (
    SELECT bound.key, bound.value::bigint
    FROM waypost.pipeline_runs, jsonb_each(slots) AS slot, jsonb_each_text(slot.value) AS bound
    UNION
    SELECT key, value::bigint FROM waypost.pipeline_runs, jsonb_each_text(outputs)
    UNION
    SELECT source ->> 'asset', (source ->> 'version')::bigint
    FROM waypost.generations,
        unnest(ARRAY['$.sources.*', '$.sources.*.skipped[*]', '$.sources.*.seasons[*]', '$.anchors[*]']::jsonpath[]) AS path,
        jsonb_path_query(plan || record, path) AS source
    WHERE state <> 'dropped'
    UNION
    SELECT asset, id
    FROM jsonb_to_recordset(%(recorders)s) AS recorder (dataset text, asset text)
    LEFT JOIN waypost.recorded_versions USING (dataset, asset)
    JOIN waypost.asset_versions USING (asset)
    WHERE id > coalesce(version, 0)
    UNION
    -- Nobody can fetch a pushed one again.
    SELECT asset, version FROM waypost.fetches WHERE asset = ANY(%(by_default)s) AND url = %(pushed)s AND version IS NOT NULL
    UNION
    SELECT asset, id FROM waypost.asset_versions WHERE asset = ANY(%(by_default)s) AND created_at < %(since)s
), oldest_kept AS (
    SELECT asset, max(CASE WHEN superseded_at < now() - make_interval(secs => seconds) THEN id + 1 ELSE id END) AS id
    FROM waypost.asset_versions
    JOIN unnest(%(assets)s::text[], %(seconds)s::float[]) AS limits (asset, seconds) USING (asset)
    WHERE created_at < now() - make_interval(secs => seconds)
    GROUP BY asset
), survivors AS (
    UPDATE waypost.asset_versions AS versions
    SET superseded_at = (
        SELECT created_at FROM waypost.asset_versions WHERE asset = versions.asset AND id > versions.id ORDER BY id LIMIT 1
    )
    FROM oldest_kept
    WHERE versions.asset = oldest_kept.asset AND versions.id < oldest_kept.id AND superseded_at IS NULL
        AND EXISTS (SELECT FROM needed WHERE (needed.asset, needed.id) = (versions.asset, versions.id))
), pruned AS (
    DELETE FROM waypost.asset_versions AS versions
    USING oldest_kept
    WHERE versions.asset = oldest_kept.asset
        AND versions.id < oldest_kept.id
        AND NOT EXISTS (SELECT FROM needed WHERE (needed.asset, needed.id) = (versions.asset, versions.id))
    RETURNING digest, facts ? 'header_timestamp' AS is_realtime
), noted AS (
    INSERT INTO waypost.unnamed_blobs (digest, is_realtime)
    SELECT digest, bool_and(is_realtime) FROM pruned GROUP BY digest
    ON CONFLICT (digest) DO UPDATE SET since = excluded.since, is_realtime = excluded.is_realtime
)
SELECT count(*) FROM pruned
