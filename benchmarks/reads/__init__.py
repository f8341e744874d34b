"""Benchmarks of the commands that take sequencing reads."""
