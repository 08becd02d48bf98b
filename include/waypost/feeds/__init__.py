"""The feed pipelines: schedules merged, corrected and checked, and realtime feeds made to match them."""
