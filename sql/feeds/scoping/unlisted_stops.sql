-- The stops that an empty {side} stands for: those of an area that no rule names there, and those of none.
SELECT DISTINCT stop_id FROM {stop_areas} WHERE area_id NOT IN (SELECT {side} FROM {fare_leg_rules} WHERE {side} NOT NULL)
    AND area_id NOT IN (SELECT unnest(getvariable('made_areas')::VARCHAR[]))
UNION
SELECT stop_id FROM {stops} AS stop
WHERE coalesce(location_type, '0') = '0' AND NOT EXISTS (
    FROM {stop_areas} AS placed
    WHERE placed.stop_id IN (stop.stop_id, stop.parent_station) AND area_id NOT IN (SELECT unnest(getvariable('made_areas')::VARCHAR[]))
)
