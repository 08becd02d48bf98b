WITH per_stop AS (
    SELECT count(*) AS partners FROM assignments GROUP BY stop
), per_platform AS (
    SELECT count(*) AS partners FROM assignments GROUP BY platform
), conflicts AS (
    SELECT
        count(DISTINCT stop) FILTER (stop_conflicts) AS stops,
        count(DISTINCT platform) FILTER (platform_conflicts) AS platforms
    FROM proximity
)
SELECT
    'original_stop_id_plus_uic_platform_plus_coordinate_proximity_plus_unique_number' AS algorithm_version,
    (
        SELECT {total: total, touched_by_gtfs_routes: touched, coverage_percent: percent(touched, total)}
        FROM (SELECT count(*) AS total FROM platforms), (SELECT count(*) AS touched FROM per_platform)
    ) AS atlas,
    (
        SELECT {
            total: count(*),
            matched_to_atlas: count(sloid),
            unmatched: count(*) - count(sloid),
            coverage_percent: percent(count(sloid), count(*), digits := 2)
        }
        FROM resolved_stops
    ) AS gtfs_stop_ids,
    (
        SELECT {
            original_stop_id: count(*) FILTER (method = 'original_stop_id'),
            strict: count(*) FILTER (method = 'uic_platform'),
            coordinate_proximity: count(*) FILTER (method = 'coordinate_proximity'),
            unique_number_fallback: count(*) FILTER (method = 'unique_number'),
            total: count(*)
        }
        FROM assignments
    ) AS assignments,
    {
        stop_to_sloid: (
            SELECT {one_to_one: count(*) FILTER (partners = 1), one_to_many: count(*) FILTER (partners > 1)} FROM per_stop
        ),
        sloid_to_stop: (
            SELECT {one_to_one: count(*) FILTER (partners = 1), many_to_one: count(*) FILTER (partners > 1)}
            FROM per_platform
        )
    } AS cardinality,
    (
        SELECT {
            distance_threshold_m: getvariable('proximity_metres'),
            candidate_pairs: count(*),
            candidate_gtfs_stop_ids: count(DISTINCT stop),
            candidate_atlas_sloids: count(DISTINCT platform),
            assignments: count(*) FILTER (NOT stop_conflicts AND NOT platform_conflicts),
            conflicting_gtfs_stop_ids: (SELECT stops FROM conflicts),
            conflicting_atlas_sloids: (SELECT platforms FROM conflicts)
        }
        FROM proximity
    ) AS coordinate_proximity,
    (
        SELECT {
            no_atlas_candidate_for_uic_number: count(*) - count(number),
            non_unique_atlas_number_after_strict_miss: count(number),
            coordinate_proximity_conflicting_gtfs_stop_ids: (SELECT stops FROM conflicts),
            coordinate_proximity_conflicting_atlas_sloids: (SELECT platforms FROM conflicts)
        }
        FROM unresolved_stops
        LEFT JOIN (SELECT DISTINCT number FROM platforms) ON number = uic_number
    ) AS unmatched_reasons
