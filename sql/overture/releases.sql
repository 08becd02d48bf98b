SELECT
    contract.release,
    id AS generation,
    id = heads.generation AS is_current,
    CASE WHEN rolled_back_at IS NOT NULL THEN 'rolled_back' ELSE state END AS state,
    published_at,
    contract.predecessor, mode, fallback_reason, explanation,
    counts.added, counts.changed, counts.removed, counts.unchanged, counts.repaired,
    row_count, schema_version, schema_fingerprint, area,
    partitions,
    timings, licences, datasets, bytes_read,
    record -> 'derived' -> 'counts' AS derived,
    (record -> 'sources' -> 'osm' ->> 'version')::bigint AS osm_version
FROM waypost.generations
JOIN waypost.heads USING (job),
    jsonb_to_record(record) AS contract (
        release text, predecessor text, mode text, fallback_reason text, explanation text, row_count bigint,
        schema_version text, schema_fingerprint text, area jsonb, partitions jsonb, timings jsonb, licences jsonb,
        datasets jsonb, bytes_read bigint
    ),
    jsonb_to_record(record -> 'counts') AS counts (added bigint, changed bigint, removed bigint, unchanged bigint, repaired bigint)
WHERE job = {job} AND published_at IS NOT NULL
