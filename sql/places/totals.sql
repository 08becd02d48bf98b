SELECT count(*), coalesce(sum(hash), 0), coalesce(sum(('x' || left(md5({hashed}), 16))::bit(64)::bigint), 0)
FROM {partition}
WHERE valid_from <= {generation} AND (valid_to IS NULL OR valid_to > {generation})
