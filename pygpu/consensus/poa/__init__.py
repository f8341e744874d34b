"""Partial order alignment, or POA (Lee, Grasso and Sharlow 2002): one kernel, in builder.py, and its steps.

For each read of a group it chooses a band (band.py), aligns the read to the graph (alignment.py, traceback.py), aligns
it again if the band may have been too narrow (band_check.py), and merges it into the graph (graph.py). The consensus is
the graph's heaviest bundle.
"""
