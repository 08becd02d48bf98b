SET LOCAL statement_timeout = 0;

-- Another generation's child that this one's views read too.
ALTER TABLE waypost.generation_tables ADD COLUMN also_reads integer;

-- The tables `core` and `detail` of places become `features`. Readers see the old ones until the view is replaced.
UPDATE waypost.generations SET state = 'dropped' WHERE job = 'places' AND state IN ('building', 'rolled_back');
UPDATE waypost.generations
SET (plan, record) = (
    SELECT
        CASE WHEN plan = '{}' THEN plan ELSE plan || form END,
        CASE WHEN record = '{}' THEN record ELSE record || form END
    FROM (SELECT '{"form": {"theme": "places", "type": "place", "wanted": null, "hashing": 1, "declared": [
        ["name", "text"], ["names", "json"], ["basic_category", "text"], ["taxonomy", "json"], ["categories", "json"],
        ["operating_status", "text"], ["confidence", "double precision"], ["websites", "json"], ["emails", "json"],
        ["socials", "json"], ["phones", "json"], ["brand", "json"], ["addresses", "json"], ["sources", "sources"],
        ["version", "integer"], ["bbox", "box"]
    ]}}'::jsonb) AS constant (form)
)
WHERE job = 'places';

DO $migration$
DECLARE
    kept record;
    child text;
    head CONSTANT text := 'FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1';
BEGIN
    IF to_regclass('places_store.core') IS NULL THEN
        RETURN;
    END IF;
    SET LOCAL maintenance_work_mem = '256MB';
    SET LOCAL work_mem = '128MB';
    CREATE TABLE places_store.features (
        generation integer NOT NULL, valid_from integer NOT NULL, hash bigint NOT NULL, confidence double precision,
        "bbox.xmin" double precision, "bbox.ymin" double precision, "bbox.xmax" double precision, "bbox.ymax" double precision,
        version integer, valid_to integer, id text COLLATE "C" NOT NULL, geometry geometry(Point, 4326) NOT NULL,
        name text, names text, basic_category text, taxonomy text, categories text, operating_status text, websites text,
        emails text, socials text, phones text, brand text, addresses text, sources text, extra text
    ) PARTITION BY LIST (generation);

    FOR kept IN
        SELECT id, core.stored_in AS core, detail.stored_in AS detail, core.row_count
        FROM waypost.generations
        JOIN waypost.generation_tables AS core ON (core.generation, core.name) = (id, 'core')
        JOIN waypost.generation_tables AS detail ON (detail.generation, detail.name) = (id, 'detail')
        WHERE job = 'places' AND state <> 'dropped' AND to_regclass('places_store.core_g' || core.stored_in) IS NOT NULL
            AND to_regclass('places_store.detail_g' || detail.stored_in) IS NOT NULL
    LOOP
        child := 'features_g' || kept.id;
        EXECUTE format(
            $copy$
            CREATE TABLE places_store.%1$I (LIKE places_store.features, CHECK (generation = %2$s));
            INSERT INTO places_store.%1$I
            SELECT
                %2$s, %2$s, core.hash # detail.hash, confidence, box.*, version, NULL, id, geometry, name, names,
                basic_category, taxonomy, categories, operating_status, websites, emails, socials, phones, brand, addresses,
                replace(sources::text, '%%', '%%%%'), extra
            FROM places_store.core_g%3$s AS core
            JOIN places_store.detail_g%4$s AS detail USING (id),
                json_to_record(CASE json_typeof(bbox) WHEN 'object' THEN bbox END)
                    AS box ("xmin" float8, ymin float8, "xmax" float8, ymax float8)
            WHERE int4range(core.valid_from, core.valid_to) @> %2$s AND int4range(detail.valid_from, detail.valid_to) @> %2$s
            -- As they lay, which kept neighbours together.
            ORDER BY core.ctid;
            CREATE INDEX %1$s_index0 ON places_store.%1$I USING gin (to_tsvector('simple', name));
            CREATE INDEX %1$s_index1 ON places_store.%1$I USING gist (geometry);
            CREATE INDEX %1$s_index2 ON places_store.%1$I (id);
            CREATE INDEX %1$s_index3 ON places_store.%1$I (basic_category);
            ANALYZE places_store.%1$I;
            ALTER TABLE places_store.features ATTACH PARTITION places_store.%1$I FOR VALUES IN (%2$s)
            $copy$, child, kept.id, kept.core, kept.detail
        );
        INSERT INTO waypost.generation_tables VALUES (kept.id, 'features', kept.id, kept.row_count);
    END LOOP;
    DELETE FROM waypost.generation_tables USING waypost.generations
    WHERE id = generation AND job = 'places' AND name IN ('core', 'detail');

    -- `changes` compares with the release before, where that is still kept.
    CREATE TEMP TABLE baselines ON COMMIT DROP AS
    SELECT DISTINCT ON (new.id) new.id, old.id AS old_id, old.record ->> 'release' AS old_release
    FROM waypost.generations AS new
    JOIN waypost.generations AS old ON old.id < new.id AND old.record ->> 'release' <> new.record ->> 'release'
    JOIN waypost.generation_tables ON (generation, name) = (old.id, 'features')
    WHERE new.job = 'places' AND new.state <> 'dropped' AND old.state = 'published'
    ORDER BY new.id, old.id DESC;
    UPDATE waypost.generation_tables SET also_reads = old_id FROM baselines WHERE (generation, name) = (id, 'features');
    UPDATE waypost.generations
    SET record = record || jsonb_build_object('baseline', jsonb_build_object(
        'generation', old_id, 'stored_in', old_id, 'release', old_release, 'shapes', '[]'::jsonb
    ))
    FROM baselines WHERE baselines.id = generations.id;

    -- The view first, in the order in which a reader takes its locks.
    IF to_regclass('places.current') IS NOT NULL THEN
        LOCK places.current;
    END IF;
    ALTER TABLE places_store.head
        ADD COLUMN phrases text[], ADD COLUMN old_generation integer, ADD COLUMN old_stored_in integer,
        ADD COLUMN old_label text, ADD COLUMN old_phrases text[], ADD COLUMN is_alike boolean;
    UPDATE places_store.head SET stored_in = stored_in - 'core' - 'detail' || jsonb_build_object('features', generation);
    UPDATE places_store.head SET (old_generation, old_stored_in, old_label, is_alike) = (old_id, old_id, old_release, true)
    FROM baselines WHERE id = generation;

    EXECUTE format(
        $view$
        CREATE OR REPLACE VIEW places.current AS
        SELECT
            id, geometry, name, (SELECT label %1$s) AS release, names::json, basic_category, taxonomy::json,
            categories::json, operating_status, confidence, websites::json, emails::json, socials::json, phones::json,
            brand::json, addresses::json, format(sources)::json AS sources, version,
            CASE WHEN coalesce("bbox.xmin", "bbox.ymin", "bbox.xmax", "bbox.ymax") IS NOT NULL
                THEN json_build_object('xmax', "bbox.xmax", 'xmin', "bbox.xmin", 'ymax', "bbox.ymax", 'ymin', "bbox.ymin")
            END AS bbox,
            'places'::text AS theme, 'place'::text AS type, extra::json%2$s
        FROM places_store.features
        WHERE generation = (SELECT (stored_in ->> 'features')::integer %1$s)
            AND (int4range(valid_from, valid_to) @> (SELECT generation %1$s))::integer <> 0
        $view$,
        head,
        (
            SELECT string_agg(format(CASE atttypid
                WHEN 'json'::regtype THEN ', extra::json -> %1$L'
                WHEN 'text'::regtype THEN ', extra::json ->> %1$L'
                WHEN 'boolean'::regtype THEN $$, CASE json_typeof(extra::json -> %1$L) WHEN 'boolean' THEN (extra::json ->> %1$L)::boolean END$$
                ELSE $$, CASE json_typeof(extra::json -> %1$L) WHEN 'number' THEN (extra::json ->> %1$L)::numeric::%2$s END$$
            END || ' AS %1$I', attname, atttypid::regtype), '' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = to_regclass('places.current') AND attnum > 22
        )
    );
    DROP TABLE places_store.core, places_store.detail;
    -- Those that were never attached.
    FOR child IN SELECT tablename FROM pg_tables WHERE schemaname = 'places_store' AND tablename ~ '^(core|detail)_g\d+$' LOOP
        EXECUTE format('DROP TABLE places_store.%I', child);
    END LOOP;
END
$migration$;
