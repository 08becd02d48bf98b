-- Postgres can neither store NUL in text nor read it out of JSON.
CREATE MACRO storable_text(value) AS
    CASE WHEN contains(value, chr(0)) THEN replace(value, chr(0), '') ELSE value END;
CREATE MACRO storable_json(text) AS
    CASE WHEN contains(text, '\u0000') THEN regexp_replace(text, '(\\\\)|\\u0000', '\1', 'g') ELSE text END;

-- JSON has no NaN, and one in a stored text would fail every query that reads the row. It becomes a string.
CREATE MACRO finite_json(text) AS
    CASE WHEN contains(text, 'NaN') OR contains(text, 'Infinity')
        THEN replace(replace(
            regexp_replace(text, '("(?:[^"\\]|\\.)*")|(NaN|-?Infinity)', '\1' || chr(1) || '\2' || chr(1), 'g'),
            chr(1) || chr(1), ''), chr(1), '"')
        ELSE text
    END;
CREATE MACRO unformatted(text) AS replace(text, '%', '%%');
