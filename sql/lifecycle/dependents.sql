-- What dropping these schemas would take with them, besides what is inside.
WITH inside AS (
    SELECT classid, objid FROM pg_depend
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid IN (SELECT oid FROM pg_namespace WHERE nspname = ANY(%(schemas)s))
), with_row_types AS (
    TABLE inside
    UNION
    SELECT 'pg_type'::regclass, unnest(ARRAY[oid, typarray]) FROM pg_type
    WHERE typnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY(%(schemas)s))
), dependents AS (
    -- A view depends by its rule, and a table by a column, a default or a constraint.
    SELECT DISTINCT
        CASE WHEN owner.refobjid IS NULL THEN edge.classid ELSE 'pg_class'::regclass END AS classid,
        coalesce(owner.refobjid, edge.objid) AS objid
    FROM pg_depend AS edge
    JOIN with_row_types AS used ON (used.classid, used.objid) = (edge.refclassid, edge.refobjid)
    LEFT JOIN pg_depend AS owner ON (owner.classid, owner.objid) = (edge.classid, edge.objid)
        AND owner.deptype IN ('i', 'a') AND owner.refclassid = 'pg_class'::regclass
    WHERE edge.deptype = 'n'
)
SELECT type || ' ' || identity
FROM (TABLE dependents EXCEPT TABLE inside) AS outside, pg_identify_object(classid, objid, 0)
ORDER BY 1
