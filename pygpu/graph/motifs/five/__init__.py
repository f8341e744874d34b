"""Undirected graphlets of 5 vertices, by formulas over edges, triangles and wedges, in the manner of ESCAPE."""
