CREATE VIEW changelog AS
SELECT id, bool_or(kind = 'added') AS was_added, bool_or(kind = 'removed') AS was_removed, bool_or(kind = 'data_changed') AS was_changed
FROM entries
WHERE kind <> 'unchanged'
GROUP BY id;
