"""Benchmarks of the graph commands."""
