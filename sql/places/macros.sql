-- Postgres can neither store NUL in text nor read it out of JSON.
CREATE MACRO storable_text(value) AS
    CASE WHEN contains(value, chr(0)) THEN replace(value, chr(0), '') ELSE value END;
CREATE MACRO storable_json(text) AS
    CASE WHEN contains(text, '\u0000') THEN regexp_replace(text, '(\\\\)|\\u0000', '\1', 'g') ELSE text END;

-- The first 64 bits of MD5, which Postgres can recompute and no library's version changes.
CREATE MACRO row_hash(text) AS (('0x' || md5(text)[:16])::UBIGINT)::BIT::BIGINT;
