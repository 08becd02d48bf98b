-- Those that made a version go with it. The last of each outcome stays, for staleness and for the validators.
DELETE FROM waypost.fetches
USING unnest(%(assets)s::text[], %(seconds)s::float[]) AS limits (asset, seconds)
WHERE fetches.asset = limits.asset
    AND outcome <> 'new'
    AND finished_at < now() - make_interval(secs => seconds)
    AND NOT (fetches.asset = ANY(%(by_default)s) AND (finished_at < %(since)s OR id IN (
        SELECT min(id) FROM waypost.fetches WHERE asset = ANY(%(by_default)s) AND url = %(pushed)s AND version NOTNULL
        GROUP BY asset, version
    )))
    AND id NOT IN (SELECT max(id) FROM waypost.fetches WHERE outcome <> 'new' GROUP BY asset, outcome)
