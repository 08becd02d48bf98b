on_time::float8 / nullif(observed_calls, 0) AS on_time_share,
observed_calls::float8 / nullif(scheduled_calls, 0) AS observed_share,
total_delay::float8 / nullif(observed_calls, 0) AS mean_delay,
regular_headways::float8 / nullif(headways, 0) AS regular_share
