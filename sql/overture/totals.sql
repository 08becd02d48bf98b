-- One pass, whichever generations are asked about. The outer hash keeps two rows from swapping a value unnoticed.
SELECT
    valid_from, valid_to, count(*) AS rows, sum(hash) AS checksum,
    coalesce(sum(0::bigint + {lengths}) FILTER (WHERE valid_from = {generation}), 0) AS bytes,
    sum(hashint8extended(hash # geometry_hash(geometry) # {hashes}, 0)) AS seal
FROM {features}
GROUP BY 1, 2
