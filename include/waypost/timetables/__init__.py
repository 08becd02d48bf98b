"""GTFS feeds as typed views in PostGIS: the datasets `timetable_<name>`."""
