SELECT attname, format_type(atttypid, NULL), attgenerated <> ''
FROM pg_attribute
WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped AND attname <> 'generation'
ORDER BY attnum
