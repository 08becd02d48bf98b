SELECT
    count(*) AS raw_total,
    count(*) FILTER (is_swiss) AS after_uic_number_filter,
    count(*) FILTER (is_inside) AS after_geo_filter,
    count(*) FILTER (is_valid) AS after_validity_filter,
    count(*) FILTER (is_platform) AS after_type_filter,
    raw_total - after_uic_number_filter AS eliminated_by_uic_number,
    after_uic_number_filter - after_geo_filter AS eliminated_by_geo,
    after_geo_filter - after_validity_filter AS eliminated_by_validity,
    after_validity_filter - after_type_filter AS eliminated_by_type,
    histogram(element_type) FILTER (is_valid) AS type_counts,
    percent(after_type_filter, raw_total) AS boarding_platform_pct,
    percent(count(*) FILTER (is_valid AND element_type = 'BOARDING_AREA'), raw_total) AS boarding_area_pct
FROM atlas_funnel
