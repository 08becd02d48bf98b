-- Calendars that never end say 9999.
SELECT min(first) + generate_series(0, least(max(last) - min(first), 200 * 366))
FROM (SELECT start_date, end_date FROM {calendar} UNION ALL SELECT date, date FROM {calendar_dates}) AS periods (first, last)
