"""Map short reads to a reference. Only the names here are public."""

from pygpu.alignments.stats.metrics import MappingSummary
from pygpu.mapping.api import build_index, gather_shards, map_reads
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.short.options import AlignmentOptions
from pygpu.reads.lanes import Lane

__all__ = ["AlignmentOptions", "Lane", "MappingSummary", "Rrbs", "build_index", "gather_shards", "map_reads"]
