"""Networks: shortest paths, dense sets, matches, motifs and frequent patterns."""

from pygpu.formats.networks.edges import Network
from pygpu.formats.networks.patterns import read_patterns
from pygpu.formats.networks.reading import read_network
from pygpu.graph.dense import find_cliques, find_plexes, find_quasi_cliques
from pygpu.graph.frequent.api import FrequentPattern, find_frequent_patterns
from pygpu.graph.listing import Listing
from pygpu.graph.matching.api import count_matches, find_matches
from pygpu.graph.merging import merge_shards
from pygpu.graph.motifs.census import Census, Motif, count_motifs
from pygpu.graph.paths.api import PathsSummary, write_paths
from pygpu.graph.paths.bellman_ford import NegativeCycleError
from pygpu.graph.paths.solver import ShortestPaths

__all__ = [
    "Census",
    "FrequentPattern",
    "Listing",
    "Motif",
    "NegativeCycleError",
    "Network",
    "PathsSummary",
    "ShortestPaths",
    "count_matches",
    "count_motifs",
    "find_cliques",
    "find_frequent_patterns",
    "find_matches",
    "find_plexes",
    "find_quasi_cliques",
    "merge_shards",
    "read_network",
    "read_patterns",
    "write_paths",
]
