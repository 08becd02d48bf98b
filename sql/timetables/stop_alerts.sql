-- Those of which some subject fits the stop, with a route and a trip that leave there.
WITH places AS (
    SELECT unnest(ARRAY[stop_id, parent_station]) AS stop_id FROM {schema}.stops WHERE %(stop)s IN (stop_id, parent_station)
), lines AS MATERIALIZED (
    SELECT DISTINCT route_id, route_type, agency_id, direction_id
    FROM (SELECT DISTINCT pattern FROM {schema}.pattern_calls WHERE stop_id = ANY(ARRAY(TABLE places))) AS calling,
        LATERAL (SELECT trip_id FROM {schema}.trip_patterns WHERE pattern = calling.pattern LIMIT 1) AS example
    JOIN {schema}.trips USING (trip_id)
    JOIN {schema}.routes USING (route_id)
)
SELECT alert_id, cause, effect, severity, header, description, url, starts, ends
FROM {schema}.alerts
WHERE is_active AND EXISTS (
    SELECT FROM jsonb_to_recordset(informed)
        AS subject (agency_id text, route_id text, route_type integer, direction_id integer, trip_id text, stop_id text)
    WHERE (subject.stop_id IS NULL OR subject.stop_id IN (TABLE places))
        AND (subject.trip_id IS NULL OR subject.trip_id = ANY(%(trips)s))
        AND (subject.stop_id IS NOT NULL OR subject.trip_id IS NOT NULL OR EXISTS (
            SELECT FROM lines
            WHERE coalesce(subject.route_id = lines.route_id, true) AND coalesce(subject.agency_id = lines.agency_id, true)
                AND coalesce(subject.route_type = lines.route_type, true) AND coalesce(subject.direction_id = lines.direction_id, true)
        ))
)
ORDER BY starts DESC NULLS LAST, alert_id
