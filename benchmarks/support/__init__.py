"""Simulators, scorers and clocks that the benchmarks share."""
