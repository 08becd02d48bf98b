"""GTFS Schedule."""
