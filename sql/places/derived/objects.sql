-- Every word that a search document has had. One that none has any longer finds nothing.
CREATE TABLE IF NOT EXISTS places_store.words (
    word text COLLATE "C" PRIMARY KEY,
    -- An estimate, which tells a search what looking the word up would cost.
    places integer NOT NULL DEFAULT 0,
    counted_in integer
);
CREATE INDEX IF NOT EXISTS words_by_start ON places_store.words (length(word), word);
CREATE INDEX IF NOT EXISTS words_by_end ON places_store.words (length(word), reverse(word));

-- Outside the generations, since a vector depends on nothing but its key: the MD5 of the model's name and the text.
CREATE TABLE IF NOT EXISTS places_store.vectors (key uuid PRIMARY KEY, vector bytea NOT NULL);
CREATE TABLE IF NOT EXISTS places_store.wanted_vectors (place bigint PRIMARY KEY, key uuid NOT NULL, text text NOT NULL);

-- Not the address, which changes far more often than what a place is.
CREATE OR REPLACE FUNCTION places.embedded_text(name text, basic_category text, categories json) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(
    coalesce(left(name, 300), '') || coalesce(', ' || replace(coalesce(basic_category, categories ->> 'primary'), '_', ' '), ''), ''
);

CREATE OR REPLACE FUNCTION places.fold(words text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN {fold};

CREATE OR REPLACE FUNCTION places.search_vocabulary() RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN {vocabulary}::jsonb;

CREATE OR REPLACE VIEW places.osm_links AS
SELECT id, osm_type, osm_id, score, distance_m FROM places_store.links WHERE {links_are_served};

CREATE OR REPLACE VIEW places.search_documents AS
SELECT id, lon, lat, names, words, key FROM places_store.search WHERE {search_is_served};

CREATE OR REPLACE VIEW places.search_words AS SELECT word, places FROM places_store.words;

CREATE OR REPLACE VIEW places.search_numbers AS
SELECT number, tile, keys FROM places_store.search_numbers WHERE {numbers_are_served};

-- Whoever could search before this view existed still can.
DO $$
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl)
        WHERE oid = 'places.search_documents'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE 'GRANT SELECT ON places.search_numbers TO ' || reader;
    END LOOP;
END
$$;
