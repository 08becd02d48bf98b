SELECT
    coalesce(extract(epoch FROM clock_timestamp() - max(published_at))::float, 'infinity'),
    ARRAY(
        SELECT json_array_elements_text(receipt -> 'artifacts') FROM waypost.checkpoints
        WHERE generation = ANY(%(wanted)s::integer[])
    )
FROM waypost.generations
WHERE job = %(job)s
