-- How the changelog's rows inside the area relate to the held ids. With the right base, none contradicts them.
SELECT
    count(*) FILTER (kind = 'added') AS added,
    count(*) FILTER (kind = 'removed') AS removed,
    count(held.id) FILTER (kind = 'added') AS added_but_held,
    count(*) FILTER (kind IN ('removed', 'unchanged') AND held.id IS NULL) AS kept_but_unknown
FROM entries
LEFT JOIN held USING (id)
WHERE is_inside
