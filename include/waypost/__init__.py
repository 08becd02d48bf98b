"""Waypost keeps a PostGIS database of transit stops current from open data."""
