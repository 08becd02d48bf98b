-- One pass, whichever generations are asked about. The outer hash keeps two rows from swapping a value unnoticed.
SELECT
    valid_from, valid_to, count(*) AS rows, sum(hash) AS checksum, sum(0::bigint + {lengths}) AS bytes,
    sum(hashint8extended(hash_record_extended(ROW(hash, id, geometry_hash(geometry), {columns}), 0), 0)) AS seal
FROM {features}
GROUP BY 1, 2
