"""Subgraph isomorphism: find a pattern's matches in a network, by backtracking with symmetry breaking.

`plans` puts the pattern's vertices in a matching order, and `application` maps them one at a time. A match maps each to
a different vertex of the network, its image.
"""
