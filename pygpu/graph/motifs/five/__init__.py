"""Undirected patterns of 5 vertices, by formulas over edges, triangles and wedges."""
