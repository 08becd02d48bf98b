"""Waypost on one machine: the private Postgres and the launchers behind `run` and `up`."""
