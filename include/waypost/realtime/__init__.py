"""Resolving GTFS-Realtime against a schedule: which run of which trip, which call, and what time."""
