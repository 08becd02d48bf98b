SELECT route_id, max(route_name) AS route_name
FROM {store}.route_days
WHERE service_date BETWEEN %(first)s AND %(last)s AND route_id IS NOT NULL
GROUP BY route_id
ORDER BY length(substring(max(route_name) FROM '^\d+')), 2
