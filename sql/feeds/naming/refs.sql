INSERT INTO work.refs
SELECT DISTINCT getvariable('source'), *
FROM (
    SELECT 'stop', stop_id, unnest(['stop', 'level', 'zone']), unnest([parent_station, level_id, zone_id]) AS ref_id FROM {stops}
    UNION ALL
    SELECT 'route', route_id, unnest(['agency', 'network']), unnest([agency_id, network_id]) FROM {routes}
    UNION ALL
    SELECT 'route', route_id, 'network', network_id FROM {route_networks}
)
WHERE ref_id NOT NULL
