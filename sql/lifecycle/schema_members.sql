SELECT coalesce(relname, proname, typname, ''), type, identity
FROM pg_depend
LEFT JOIN pg_class ON classid = 'pg_class'::regclass AND pg_class.oid = objid
LEFT JOIN pg_proc ON classid = 'pg_proc'::regclass AND pg_proc.oid = objid
LEFT JOIN pg_type ON classid = 'pg_type'::regclass AND pg_type.oid = objid,
    pg_identify_object(classid, objid, 0)
WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n' AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = %s)
ORDER BY identity
