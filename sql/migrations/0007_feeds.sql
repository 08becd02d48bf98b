-- Text that is neither UTF-8 nor marked was read as Windows-1252 when these were stored.
UPDATE waypost.asset_versions SET facts = facts || '{"encoding": "cp1252"}' WHERE NOT facts ? 'header_timestamp';
UPDATE waypost.generations
SET record = jsonb_set(record, '{sources}', (
    SELECT jsonb_object_agg(key, value || '{"reading": {"encoding": "cp1252", "feed_path": null}}')
    FROM jsonb_each(record -> 'sources')
))
WHERE record -> 'sources' <> '{}' AND state <> 'dropped';

ALTER TABLE waypost.findings ADD COLUMN origin text CHECK (origin IN ('inherited', 'new', 'unknown'));

-- Every id that a merge has ever published, and whose it is. A rollback does not take it back.
CREATE TABLE waypost.id_ledgers (
    pipeline text PRIMARY KEY,
    digest text NOT NULL
);
CREATE OR REPLACE VIEW waypost.named_blobs AS
SELECT digest FROM waypost.asset_versions
UNION ALL
SELECT jsonb_path_query(record, '$.outputs.*.digest') #>> '{}' FROM waypost.generations WHERE state <> 'dropped'
UNION ALL
SELECT record ->> 'ledger' FROM waypost.generations WHERE state = 'held' AND record ->> 'ledger' IS NOT NULL
UNION ALL
SELECT digest FROM waypost.id_ledgers;

-- The same for ids that are in no schedule, such as those of vehicles.
CREATE TABLE waypost.realtime_ids (
    pipeline text NOT NULL,
    vendor text NOT NULL,
    kind text NOT NULL,
    id text NOT NULL,
    published_id text NOT NULL,
    seen_on date NOT NULL,
    PRIMARY KEY (pipeline, vendor, kind, id)
);

-- When something that a realtime pipeline serves expires.
CREATE TABLE waypost.alarms (
    pipeline text PRIMARY KEY,
    at timestamptz
);
INSERT INTO waypost.alarms SELECT DISTINCT pipeline, now() FROM waypost.pipeline_runs WHERE dag_run_id IS NULL;
