WITH stages AS (
    SELECT
        stage,
        distance_summary(distance) AS distances,
        {
            count: count(*) FILTER (has_closer),
            total_evaluated: count(*),
            percent: percent(count(*) FILTER (has_closer), count(*))
        } AS not_closest
    FROM staged_matches
    GROUP BY stage
), platform_fans AS (
    SELECT partners, count(*) AS count
    FROM (SELECT count(DISTINCT target) AS partners FROM staged_matches GROUP BY platform)
    WHERE partners > 1
    GROUP BY partners
), unit_fans AS (
    SELECT partners, count(*) AS count
    FROM (SELECT count(DISTINCT platform) AS partners FROM staged_matches GROUP BY target)
    WHERE partners > 1
    GROUP BY partners
), closeness AS (
    -- A propagated match was not chosen by position.
    SELECT count(*) FILTER (has_closer) AS differing, count(*) AS total FROM staged_matches WHERE stage <> 'post_processing'
)
SELECT
    {
        overall: (SELECT distance_summary(distance) FROM staged_matches),
        by_stage: (SELECT coalesce(map(list(stage ORDER BY stage), list(distances ORDER BY stage)), MAP {}) FROM stages),
        not_matched_to_closest: {count: differing, total_evaluated: total, percent: percent(differing, total)},
        not_matched_to_closest_by_stage: (
            SELECT coalesce(map(list(stage ORDER BY stage), list(not_closest ORDER BY stage)), MAP {})
            FROM stages
            WHERE stage <> 'post_processing'
        )
    } AS distance_quality,
    {
        atlas_to_multiple_osm: (
            SELECT {
                count: coalesce(sum(count), 0),
                max_per_atlas: coalesce(max(partners), 0),
                distribution: coalesce(list({ratio: '1A:' || partners || 'O', count: count} ORDER BY partners), [])
            }
            FROM platform_fans
        ),
        osm_to_multiple_atlas: (
            SELECT {
                count: coalesce(sum(count), 0),
                max_per_osm: coalesce(max(partners), 0),
                distribution: coalesce(list({ratio: partners || 'A:1O', count: count} ORDER BY partners), [])
            }
            FROM unit_fans
        )
    } AS many_to_one,
    {
        consistent_with_nearest: total - differing,
        would_differ_by_nearest: differing,
        total_evaluated: total,
        consistency_percent: percent(total - differing, total)
    } AS cross_predicate_consistency,
    (
        SELECT {
            total_groups: count(*),
            by_type: coalesce(histogram(group_kind), MAP {}),
            both_members_matched: count(*) FILTER (is_matched),
            neither_matched: count(*) FILTER (NOT is_matched)
        }
        FROM (
            SELECT group_kind, bool_or(element IN (SELECT element FROM staged_matches)) AS is_matched
            FROM unit_members
            WHERE group_kind IS NOT NULL
            GROUP BY unit, group_kind
        )
    ) AS osm_groups
FROM closeness
