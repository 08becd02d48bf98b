-- The time of this migration marks the history that is pruned only when its owner asks.

-- A mirror's links may carry a login or a signature.
CREATE FUNCTION pg_temp.without_secrets(document jsonb) RETURNS jsonb LANGUAGE sql
RETURN document || coalesce((
    SELECT jsonb_object_agg(key, regexp_replace(
        regexp_replace(value::text, '("[a-z0-9]+://)[^/"?]*@', '\1', 'g'),
        '("[a-z0-9]+://[^"?]*)\?([^"\\]|\\.)*', '\1', 'g'
    )::jsonb)
    FROM jsonb_each(document) WHERE key IN ('changelog', 'partitions')
), '{}');
UPDATE waypost.generations
SET (record, plan) = (pg_temp.without_secrets(record), pg_temp.without_secrets(plan))
WHERE job = 'places';
DROP FUNCTION pg_temp.without_secrets;
