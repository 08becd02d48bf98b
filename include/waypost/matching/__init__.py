"""Neighbours and optimal assignment, for any two sets of points."""
