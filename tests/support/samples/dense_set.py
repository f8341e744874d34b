"""Cliques, k-plexes and quasi-cliques by brute force."""

import numpy as np


def qualifying(count, edges, least_degree):
    """Try every subset. Return those that qualify, and those of them that no other contains."""
    subsets, joined = np.arange(1 << count), np.zeros(count, int)
    for a, b in edges:
        joined[a], joined[b] = joined[a] | (1 << b), joined[b] | (1 << a)
    needed = np.array([least_degree(size) for size in range(count + 1)])[np.bitwise_count(subsets)]
    enough = [(((subsets >> v) & 1) == 0) | (np.bitwise_count(subsets & joined[v]) >= needed) for v in range(count)]
    good = subsets[np.all(enough, axis=0)][1:]
    maximal = [bits for bits in good if np.count_nonzero((good & bits) == bits) == 1]
    return [sorted(tuple(v for v in range(count) if (bits >> v) & 1) for bits in some) for some in (good, maximal)]
