"""Waypost keeps a PostGIS database of transit stops, feeds and places current from open data."""
