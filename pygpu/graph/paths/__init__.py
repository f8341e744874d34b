"""All-pairs shortest paths (APSP), by blocked Floyd-Warshall on exact integer weights.

In the order of the work: `arcs` puts the network on the device, `weights` turns its weights into fixed-point integers,
`bellman_ford` removes negative ones, and `solution` runs `floyd_warshall` in the narrowest integers that will do.
`solver` keeps the result for queries, `routes` recovers the paths, and `tables` writes them.
"""
