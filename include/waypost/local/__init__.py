"""Waypost on one machine: the private Postgres, `run`, `up` and the demo."""
