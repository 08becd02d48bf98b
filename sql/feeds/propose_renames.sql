INSERT INTO work.renames
SELECT source, kind, id, getvariable('prefix') || id, false
FROM work.ids AS own
WHERE source = getvariable('source')
    AND (
        getvariable('always')
        OR EXISTS (
            FROM work.published AS earlier
            WHERE earlier.source < getvariable('source') AND earlier.kind = own.kind AND earlier.published_id = own.id
        )
    );
