"""Benchmarks of alignment, search and consensus."""
