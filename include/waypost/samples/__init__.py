"""Deterministic generated sources for the demo, tests and benchmarks."""
