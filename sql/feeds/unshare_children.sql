DELETE FROM work.shared
WHERE parent NOT IN (SELECT id FROM work.shared WHERE id IS NOT NULL)
    AND parent IN (SELECT id FROM work.renames WHERE (source, kind) = (getvariable('source'), getvariable('kind')));
